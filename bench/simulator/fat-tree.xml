<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 128 nodes under 8 leaf switches and 8 spine switches: half the full bisection bandwidth.
     Messages between two ranks of one node take the loopback. -->
<platform version="4.1">
  <cluster id="fat-tree" prefix="node" suffix="" radical="0-127" speed="1Gf"
           topology="FAT_TREE" topo_parameters="2;16,8;1,8;1,1"
           bw="100Gbps" lat="400ns" loopback_bw="17GBps" loopback_lat="90ns"/>
</platform>
