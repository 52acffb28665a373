#include "common/clock.h"
#include "common/process.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static struct process_result run(struct arena *arena, struct process process)
{
    struct error error, *err = &error;
    struct process_result result = { 0 };
    process.timeout = process.timeout ? process.timeout : MINUTES(1);
    CHECK_OK(process_run(arena, &process, &result, err));
    return result;
}

TEST(streams_and_status)
{
    struct process_result result =
        run(arena, (struct process){ ARGV("sh", "-c", "cat; echo e >&2; exit 3"), .input = bytes_of("fed") });
    CHECK_TEXT(result.out.data, "fed");
    CHECK_TEXT(result.err.data, "e\n");
    CHECK_INT(result.status, 3);
    CHECK_INT(run(arena, (struct process){ ARGV("sh", "-c", "kill -TERM $$") }).status, 128 + 15);
}

TEST(nothing_is_inherited)
{
    setenv("LEAK", "1", 1);
    CHECK(dup2(open("/dev/null", O_RDONLY), 9) == 9);
    const char *script = "test -e /proc/$$/fd/9 || echo \"$LEAK/$A $PWD $(umask)\"";
    struct process process = { ARGV("sh", "-c", script), .environment = from_json(arena, "{'A': 'b'}") };
    CHECK_TEXT(run(arena, process).out.data, "/b / 0022\n");
}

TEST(the_end_of_long_output_is_kept)
{
    struct process_result result = run(arena, (struct process){ ARGV("seq", "200000"), .output_limit = 7 });
    CHECK_TEXT(result.out.data, "200000\n");
    CHECK(result.truncated);
}

TEST(the_deadline_ends_children_in_other_groups)
{
    const char *lock = arena_printf(arena, "%s/lock", scratch_dir(arena));
    const char *script = "timeout 500 flock \"$0\" sleep 500 & wait"; /* timeout makes a process group */
    CHECK(run(arena, (struct process){ ARGV("sh", "-c", script, lock), .timeout = 500 }).timed_out);
    CHECK_INT(run(arena, (struct process){ ARGV("flock", lock, "true") }).status, 0);
}

TEST(the_end_of_the_output_is_not_the_end_of_the_program)
{
    CHECK_INT(run(arena, (struct process){ ARGV("sh", "-c", "exec >&- 2>&-; sleep 0.1; exit 4") }).status, 4);
    struct process_result result = run(arena, (struct process){ ARGV("sh", "-c", "sleep 500 & echo $!") });
    CHECK(!result.timed_out);
    pid_t daemon = (pid_t)strtol(result.out.data, NULL, 10);
    CHECK(daemon > 1 && kill(daemon, SIGKILL) == 0);
}

TEST(a_program_that_cannot_start_is_an_error)
{
    struct process_result result;
    CHECK_FAILS(process_run(arena, &(struct process){ ARGV("no-such-program"), MINUTES(1) }, &result, err),
                "starting no-such-program");
    CHECK_FAILS(
        process_run(arena, &(struct process){ ARGV("true"), MINUTES(1), .directory = "/no/such" }, &result, err),
        "entering /no/such");
}
