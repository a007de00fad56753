/* Saving energy and measuring it, on a made-up clock, network, scheduler and sysfs. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include <cmocka.h>

#include "core/engine/energy/saver.h"
#include "core/engine/energy/speed.h"
#include "core/engine/energy/sysfs.h"
#include "core/engine/numbers.h"
#include "core/engine/wait.h"
#include "core/runtime/report/consumption.h"
#include "core/runtime/report/meter.h"

#define LIMIT "devices/system/cpu/cpu3/cpufreq/scaling_max_freq"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000000,
    SECOND = 1000000000,
    TIMER_SLACK = 60000,
    WAKING = 25000,
    CLAMP_WORD = 13 /* of the kernel's struct sched_attr */
};

static uint64_t now = SECOND;
static uint64_t slept;
static uint64_t arrival;
static bool sockets_wake;
static uint32_t clamp = 1024;
static uint32_t lowest_clamp;
static int own_cores = 1;
static unsigned futex_calls;
static char sysfs[] = "/tmp/evcoll-sysfs.XXXXXX";

static void sleep_for(uint64_t nanoseconds)
{
    now += nanoseconds;
    slept += nanoseconds;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    now += 100;
    const uint64_t value = clock == CLOCK_THREAD_CPUTIME_ID ? now - slept : now;
    *time = (struct timespec){(time_t) (value / SECOND), (long) (value % SECOND)};
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *left)
{
    (void) left;
    sleep_for((uint64_t) time->tv_nsec + TIMER_SLACK);
    return 0;
}

int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set)
{
    (void) thread;
    CPU_ZERO_S(size, set);
    for (int cpu = 3; cpu < 3 + own_cores; cpu++) {
        CPU_SET_S(cpu, size, set);
    }
    return 0;
}

long syscall(long number, ...)
{
    va_list arguments;
    va_start(arguments, number);
    (void) va_arg(arguments, int);
    uint32_t *attributes = va_arg(arguments, uint32_t *);
    va_end(arguments);
    futex_calls += number == SYS_futex;
    if (number == SYS_sched_getattr) {
        attributes[CLAMP_WORD] = clamp;
    } else if (number == SYS_sched_setattr) {
        clamp = attributes[CLAMP_WORD] == UINT32_MAX ? 1024 : attributes[CLAMP_WORD];
        lowest_clamp = (uint32_t) evcoll_min(lowest_clamp, clamp);
    }
    errno = ENOSYS;
    return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int sched_yield(void)
{
    now += 300;
    return 0;
}

static bool progress(void)
{
    now += 200;
    return false;
}

static evcoll_nap_t sleep_on_sockets(uint64_t nanoseconds)
{
    if (sockets_wake && arrival < now + nanoseconds + TIMER_SLACK) {
        sleep_for(arrival > now ? arrival - now + WAKING : 0);
        return EVCOLL_WOKEN;
    }
    sleep_for(nanoseconds + TIMER_SLACK);
    return EVCOLL_TIMED_OUT;
}

static const evcoll_waiter_t waiter = {.policy = EVCOLL_WAIT_AUTO,
                                       .progress = progress,
                                       .sleep_on_sockets = sleep_on_sockets,
                                       .saves_energy = true,
                                       .stalled = evcoll_consumption_stalled};

typedef struct {
    evcoll_forecast_t forecast;
    evcoll_idle_t idle;
    int pieces;
    uint64_t gap;
    bool buffered; /* a piece comes on time even if the one before it was taken late */
} call_t;

/* Returns how much longer the call has taken than with no sleep. */
static uint64_t run(const call_t *call)
{
    const uint64_t start = now;
    evcoll_idle_t idle = call->idle;
    slept = 0;
    lowest_clamp = clamp;
    evcoll_saver_begin(&call->forecast);
    for (int piece = 1; piece <= call->pieces; piece++) {
        arrival = call->buffered ? start + piece * call->gap : now + call->gap;
        for (idle.polls = 0; now < arrival; now += 10) {
            evcoll_wait(&waiter, &idle);
        }
    }
    evcoll_saver_end();
    return now - start - call->pieces * call->gap;
}

static call_t one_wait(uint64_t kind, uint64_t gap)
{
    return (call_t){.forecast.kind = kind, .idle.on_network = true, .pieces = 1, .gap = gap};
}

/* 4 MiB at 1 Gbit/s. */
static call_t long_message(uint64_t kind)
{
    return (call_t){.forecast = {kind, 4 << 20, 128 * 262ULL * MICROSECOND, NULL},
                    .idle = {.on_network = true, .paced = true},
                    .pieces = 128,
                    .gap = 262 * MICROSECOND,
                    .buffered = true};
}

static void it_wakes_just_before_a_rank_that_is_always_late(void **state)
{
    (void) state;
    sockets_wake = false;
    const call_t call = one_wait(1, 5 * MILLISECOND);
    for (int i = 0; i < 10; i++) {
        run(&call);
    }
    for (int i = 0; i < 100; i++) {
        assert_in_range(run(&call), 0, 2 * MICROSECOND);
        assert_in_range(slept, call.gap / 100 * 90, call.gap);
    }
    /* When that stops, it oversleeps once. */
    const call_t sooner = one_wait(1, 200 * MICROSECOND);
    assert_in_range(run(&sooner), 0, MILLISECOND);
    assert_in_range(run(&sooner), 0, 4 * MICROSECOND);
}

static void unpredictable_waits_cost_three_percent_at_most(void **state)
{
    (void) state;
    for (int wakes = 0; wakes < 2; wakes++) {
        uint64_t waited = 0;
        uint64_t lost = 0;
        sockets_wake = wakes;
        for (uint64_t i = 0, draw = 1; i < 300; i++) {
            draw = draw * 6364136223846793005U + 1442695040888963407U;
            const call_t call = one_wait(2 + wakes, (draw >> 33) % (10ULL * MILLISECOND));
            waited += call.gap;
            lost += run(&call);
        }
        assert_in_range(lost, 0, waited / 100 * 3);
    }
}

static void short_calls_never_sleep(void **state)
{
    (void) state;
    sockets_wake = true;
    const call_t call = one_wait(4, 100 * MICROSECOND);
    for (int i = 0; i < 10; i++) {
        run(&call);
        assert_int_equal(slept, 0);
    }
}

static void a_long_message_on_sockets_is_slept_through(void **state)
{
    (void) state;
    sockets_wake = true;
    const call_t call = long_message(5);
    run(&call);
    assert_in_range(run(&call), 0, 2 * WAKING);
    assert_in_range(slept, call.forecast.wire_time / 100 * 95, call.forecast.wire_time + WAKING);
}

static void a_polled_network_is_not_kept_waiting(void **state)
{
    (void) state;
    sockets_wake = false;
    call_t call = long_message(6);
    call.pieces = 1000;
    call.gap = 40 * MICROSECOND;
    call.buffered = false;
    for (int i = 0; i < 10; i++) {
        assert_in_range(run(&call), 0, call.pieces * call.gap / 100 * (i < 5 ? 6 : 3));
    }
    assert_int_equal(lowest_clamp, 1024);
}

static void a_neighbour_sleeps_at_no_cost_to_its_leader(void **state)
{
    (void) state;
    evcoll_doorbell_t bell = {0};
    call_t call = long_message(7);
    call.idle = (evcoll_idle_t){.bell = &bell, .changes = 1, .paced = true};
    futex_calls = 0;
    assert_in_range(run(&call), 0, call.forecast.wire_time / 50);
    assert_in_range(slept, call.forecast.wire_time / 100 * 95, UINT64_MAX);
    assert_int_equal(bell.sleepers + futex_calls, 0);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", sysfs, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static uint64_t get(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", sysfs, name);
    uint64_t number = 0;
    const int file = open(path, O_RDONLY);
    assert_true(evcoll_read_number(file, &number));
    close(file);
    return number;
}

static void make_cpufreq(const char *related)
{
    put(LIMIT, "3000000");
    put("devices/system/cpu/cpu3/cpufreq/scaling_min_freq", "1200000");
    put("devices/system/cpu/cpu3/cpufreq/related_cpus", related);
}

static void the_core_is_slowed_in_a_long_phase_and_restored(void **state)
{
    (void) state;
    make_cpufreq("3");
    sockets_wake = true;
    call_t call = long_message(8);
    call.forecast.sysfs = sysfs;
    static const uint32_t own_clamps[] = {800, 300, 1024};
    for (size_t i = 0; i < sizeof own_clamps / sizeof *own_clamps; i++) {
        clamp = own_clamps[i];
        errno = EDOM;
        run(&call);
        assert_int_equal(errno, EDOM);
        assert_int_equal(lowest_clamp, evcoll_min(own_clamps[i], 512));
        assert_int_equal(clamp, own_clamps[i]);
        assert_int_equal(get(LIMIT), 3000000);
    }
    call = long_message(9);
    call.pieces /= 8;
    call.forecast.wire_time /= 8;
    run(&call);
    assert_int_equal(lowest_clamp, 1024);
}

static uint64_t limit_when_lowered(const char *root)
{
    evcoll_speed_t speed = {0};
    evcoll_speed_lower(&speed, root);
    const uint64_t limit = get(LIMIT);
    evcoll_speed_restore(&speed);
    return limit;
}

static void cpufreq_is_written_only_for_a_core_of_its_own(void **state)
{
    (void) state;
    make_cpufreq("3");
    assert_int_equal(limit_when_lowered(sysfs), 1500000);
    assert_int_equal(limit_when_lowered(NULL), 3000000);

    /* A second rank on the core leaves the limit to the first. */
    evcoll_speed_t first = {0};
    evcoll_speed_lower(&first, sysfs);
    assert_int_equal(limit_when_lowered(sysfs), 1500000);
    evcoll_speed_restore(&first);
    assert_int_equal(get(LIMIT), 3000000);

    put(LIMIT, "2000000");
    assert_int_equal(limit_when_lowered(sysfs), 1200000);
    make_cpufreq("3 4");
    assert_int_equal(limit_when_lowered(sysfs), 3000000);
    own_cores = 2;
    assert_int_equal(limit_when_lowered(sysfs), 1500000);
    own_cores = 8;
    assert_int_equal(limit_when_lowered(sysfs), 3000000);
    own_cores = 1;
}

static void put_zone(const char *zone, const char *name, const char *microjoules)
{
    const char *const files[][2] = {
        {"name", name}, {"energy_uj", microjoules}, {"max_energy_range_uj", "9000000"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char path[128];
        snprintf(path, sizeof path, "class/powercap/%s/%s", zone, files[i][0]);
        put(path, files[i][1]);
    }
}

/* Packages and memory count, and one counter goes round. */
static void put_zones(bool later)
{
    put_zone("intel-rapl:0", "package-0", later ? "3000000" : "1000000");
    put_zone("intel-rapl:1", "package-1", later ? "500000" : "8500000");
    put_zone("intel-rapl:0:0", "core", later ? "700000" : "0");
    put_zone("intel-rapl:0:1", "dram", later ? "250000" : "0");
    put_zone("intel-rapl:2", "psys", later ? "8000000" : "0");
    put_zone("intel-rapl-mmio:0", "package-0", later ? "2000000" : "0");
}

static void the_meter_adds_up_packages_and_memory(void **state)
{
    (void) state;
    evcoll_meter_t meter;
    evcoll_meter_reading_t reading;
    assert_false(evcoll_meter_open(&meter, "/nonexistent"));
    evcoll_meter_read(&meter, &reading);
    assert_true(evcoll_meter_joules(&meter, &reading) < 0);
    put_zones(false);
    assert_true(evcoll_meter_open(&meter, sysfs));
    evcoll_meter_read(&meter, &reading);
    put_zones(true);
    assert_float_equal(evcoll_meter_joules(&meter, &reading), 3.25, 1e-6);
    evcoll_meter_close(&meter);
    put_zone("intel-rapl:1", "package-1", "");
    assert_false(evcoll_meter_open(&meter, sysfs));
}

static void the_report_gets_processor_time_and_joules(void **state)
{
    (void) state;
    put_zones(false);
    evcoll_consumption_open_meter(sysfs);
    sockets_wake = true;
    const call_t call = one_wait(10, 101 * MILLISECOND);
    slept = 0;
    evcoll_consumption_begin();
    run(&call);
    put_zones(true);
    evcoll_consumption_end();
    const evcoll_consumption_t all = evcoll_consumption_collect();
    assert_float_equal(evcoll_cpu_seconds(&all, 0.101, 1), 0.101 - (double) slept * 1e-9, 1e-5);
    assert_float_equal(evcoll_joules(&all, 2, 3), 32.5 * 2 * 3, 3);
    assert_true(evcoll_joules(&(evcoll_consumption_t){0}, 2, 3) < 0);
}

static int make_sysfs(void **state)
{
    (void) state;
    return mkdtemp(sysfs) == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void) status, (void) kind, (void) walk;
    return remove(path);
}

static int remove_sysfs(void **state)
{
    (void) state;
    return nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_wakes_just_before_a_rank_that_is_always_late),
        cmocka_unit_test(unpredictable_waits_cost_three_percent_at_most),
        cmocka_unit_test(short_calls_never_sleep),
        cmocka_unit_test(a_long_message_on_sockets_is_slept_through),
        cmocka_unit_test(a_polled_network_is_not_kept_waiting),
        cmocka_unit_test(a_neighbour_sleeps_at_no_cost_to_its_leader),
        cmocka_unit_test(the_core_is_slowed_in_a_long_phase_and_restored),
        cmocka_unit_test(cpufreq_is_written_only_for_a_core_of_its_own),
        cmocka_unit_test(the_meter_adds_up_packages_and_memory),
        cmocka_unit_test(the_report_gets_processor_time_and_joules),
    };
    return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
