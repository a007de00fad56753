# Stands in for a launcher and its ranks; see tuning/protocol.h. On this machine evadapt's chain is
# the fastest, and its binary tree second. $fault says what becomes of the chain's turns.
def say: "evcoll-tune: \(tojson)";
def is($name): .[0] | startswith("evadapt:" + $name);
def curve: [range(10) | 1e-6 + pow(4; .) * 1e-9];
def timed:
  if is("chain") then [.[0], $fault, 1e-6, 0.001]
  elif is("binary") then [.[0], "timed", 3e-6, 0.001]
  else [.[0], "timed", 9e-6, 0.001] end;

"a launcher's own chatter",
({site: {machine: "", host: "mock", processor: "mock", open_mpi: "4.1.4", simulated: false,
         node_ranks: [2, 2]}} | say),
(inputs |
  if .probe then
    {probe: {wire_per_byte: 1e-9, copy_per_byte: 1e-10, reduce_per_byte: 1e-10,
             network: {latency: curve, gap: curve}}} | say
  elif .round then
    label $silence | .round.turns[] |
      if is("chain") and $fault == "hang" then break $silence
      elif is("chain") and $fault == "crash" then error("crashed")
      else {turn: timed} | say end
  else halt end)
