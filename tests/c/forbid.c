/* Stands for a stricter host: `forbid WHAT,… COMMAND…` runs the command with some system calls refused. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(unsigned number, unsigned error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
}

int main(int argc, char **argv)
{
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        (strstr(argv[1], "namespaces") && refuse(SYS_unshare, EPERM)) ||
        (strstr(argv[1], "mounts") && refuse(SYS_mount, EACCES)) ||
        (strstr(argv[1], "landlock") && refuse(SYS_landlock_create_ruleset, ENOSYS)) ||
        (strstr(argv[1], "writev") && refuse(SYS_process_vm_writev, EPERM)))
        return perror("forbid"), 125;
    execvp(argv[2], argv + 2);
    return perror(argv[2]), 127;
}
