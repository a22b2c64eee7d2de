//! The short cuts of a hand-over change no answer.

use crate::Desk;

#[test]
fn remembered_answers_results_on_the_stack_and_scattered_pieces_are_right() {
    let desk = Desk::new();
    desk.compile_with("-O2 -Wall -Wextra -Werror", "tests/c/hand_overs.c");
    desk.succeed("explore -n 3 --seeds 10 -- ./hand_overs");
}

#[test]
fn a_remembered_answer_does_not_outlast_mpi() {
    let desk = Desk::new();
    desk.program_of("late", "MPI_Finalize(); return MPI_Comm_rank(MPI_COMM_WORLD, &rank);");
    desk.rankle("run -n 1 -- ./late").assert(1, "after MPI_Finalize");
}

#[test]
fn a_loop_of_remembered_answers_still_lets_other_ranks_run() {
    let desk = Desk::new();
    let wait = "if (rank) close(creat(\"ready\", 0600));\n\
                else while (access(\"ready\", F_OK)) MPI_Comm_rank(MPI_COMM_WORLD, &rank);";
    desk.program_of("waits", wait);
    desk.succeed("explore -n 2 --seeds 10 -- ./waits");
}

#[test]
fn what_a_call_leaves_on_the_stack_does_not_depend_on_the_way_that_it_went() {
    let desk = Desk::new();
    // After a sleep, a call goes down the channel. Most others go through the mailbox.
    let body = "static char litter[2][3000]; static int i, at;\n\
                volatile char *below = (char *)__builtin_frame_address(0) - 3200;\n\
                for (i = 0; i < 300; i++) {\n\
                    if (i % 3 == 0) usleep(1);\n\
                    for (at = 0; at < 3000; at++) below[at] = 0;\n\
                    MPI_Barrier(MPI_COMM_SELF);\n\
                    for (at = 0; at < 3000; at++) litter[i % 2][at] = below[at];\n\
                    if (i > 4 && memcmp(litter[0], litter[1], 3000)) return 1;\n\
                }";
    desk.write_program("litter", body);
    desk.succeed("cc --no-instrument litter.c -o litter");
    desk.succeed("run -n 1 -- ./litter");
}

#[test]
fn a_rank_that_closes_its_channel_is_not_heard_through_the_mailbox() {
    let desk = Desk::new();
    let body = "for (int i = 0; i < 50; i++) MPI_Barrier(MPI_COMM_SELF);\n\
                closefrom(3); MPI_Barrier(MPI_COMM_SELF); abort();";
    desk.program_of("closes", body);
    desk.rankle("run -n 1 -- ./closes").assert(1, "exited with status 1");
}

#[test]
fn ranks_have_no_terminal_even_if_rankle_has_one() {
    let desk = Desk::new();
    desk.program_of("opens", "if (open(\"/dev/tty\", O_RDONLY) >= 0) return 1;");
    desk.shell("script -qec 'true </dev/tty && rankle run -n 1 -- ./opens' /dev/null")
        .assert(0, "pass");
}
