/* What only a program of `rankle cc` has. It is linked with this, and with a stub for each function. */

__attribute__((constructor(101))) static void start(void)
{
    join_simulation((struct Request){0});
}

/* The linker puts it in the place of main. */
int __real_main(int argc, char **argv, char **environment) __attribute__((weak));

__attribute__((visibility("hidden"))) int __wrap_main(int argc, char **argv, char **environment)
{
    return run_aligned(__real_main, argc, argv, environment);
}
