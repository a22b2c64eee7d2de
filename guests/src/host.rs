//! What the host allows this process: above all, how much memory.

use std::fmt;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::unistd::Uid;
use procfs::process::{MountInfos, Process};
use procfs::{Current, FromRead, LoadAverage, Meminfo, ProcessCGroups};

pub use crate::sys::{WatchedAllocator, exit_now};

static MEMORY_LIMIT: LazyLock<MemoryLimit> = LazyLock::new(|| {
    let machine = Meminfo::current().ok().map(|it| it.mem_total + it.swap_total);
    let limits = [
        (machine, Limiter::Machine),
        (tightest_memory_limit(&own_cgroups("memory")), Limiter::Cgroup),
        (soft_limit(Resource::RLIMIT_DATA), Limiter::DataSize),
        (soft_limit(Resource::RLIMIT_AS), Limiter::AddressSpace),
    ];
    let known =
        limits.into_iter().filter_map(|(bytes, by)| Some(MemoryLimit { bytes: bytes?, by }));
    known
        .min_by_key(|limit| limit.bytes)
        .unwrap_or(MemoryLimit { bytes: u64::MAX, by: Limiter::Machine })
});

/// The tightest limit on this process's memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit {
    /// How much it allows.
    pub bytes: u64,
    /// What sets it.
    pub by: Limiter,
}

/// What limits memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limiter {
    /// The machine's memory and swap. Past that, the kernel kills a process.
    Machine,
    /// A control group, as of a batch job or a container. Past that too, it kills one.
    Cgroup,
    /// `ulimit -d`. Past that, an allocation fails.
    DataSize,
    /// `ulimit -v`. Past that too, an allocation fails.
    AddressSpace,
}

impl MemoryLimit {
    /// It is looked up once.
    pub fn get() -> Self {
        *MEMORY_LIMIT
    }
}

/// Bytes, in a few digits. Writing them allocates nothing.
pub struct Rounded(pub u64);

impl fmt::Display for Rounded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..0x4000_0000 => write!(out, "{} MiB", self.0.div_ceil(1 << 20)),
            _ => write!(out, "{:.2} GiB", self.0 as f64 / f64::from(1 << 30)),
        }
    }
}

impl fmt::Display for MemoryLimit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = match self.by {
            Limiter::Machine => "the machine's memory",
            Limiter::Cgroup => "its control group, as of a batch job",
            Limiter::DataSize => "ulimit -d",
            Limiter::AddressSpace => "ulimit -v",
        };
        write!(out, "the host limits this process to {} ({by})", Rounded(self.bytes))
    }
}

/// The memory that this process has now and that the kernel cannot take back.
pub fn memory_in_use() -> Option<u64> {
    let status = Process::myself().ok()?.status().ok()?;
    Some((status.rssanon? + status.vmswap?) << 10)
}

/// What is free now, within the limit.
pub fn memory_available() -> u64 {
    let free = Meminfo::current().ok().and_then(|it| it.mem_available);
    free.into_iter().fold(MemoryLimit::get().bytes, u64::min)
}

/// The memory that the private files of one run may take. A run may be under way on each core.
pub fn file_room() -> u64 {
    static ROOM: LazyLock<u64> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, |it| it.get() as u64);
        let limit = MemoryLimit::get().bytes.min(1 << 50);
        (limit / 2 / cores).max(limit / 16)
    });
    *ROOM
}

/// Whether this process was started with a signal ignored, as `nohup` does for `SIGHUP`.
pub fn ignores(signal: i32) -> bool {
    let status = Process::myself().and_then(|it| it.status());
    status.is_ok_and(|it| it.sigign >> (signal - 1) & 1 == 1)
}

pub(crate) fn soft_limit(resource: Resource) -> Option<u64> {
    getrlimit(resource).ok().map(|(soft, _)| soft).filter(|&it| it != RLIM_INFINITY)
}

/// Says so if the host is close to refusing a thread or a process. rankle cannot see such a refusal,
/// and others come and go meanwhile, so being close must count.
pub(crate) fn task_shortage() -> Option<String> {
    const MARGIN: u64 = 16;
    static USER: LazyLock<Option<u64>> =
        LazyLock::new(|| soft_limit(Resource::RLIMIT_NPROC).filter(|_| !Uid::current().is_root()));
    static GROUPS: LazyLock<Vec<(PathBuf, u64)>> = LazyLock::new(|| {
        let limited = |folder: PathBuf| {
            Some((folder.join("pids.current"), number(&folder.join("pids.max"))?))
        };
        own_cgroups("pids").into_iter().filter_map(limited).collect()
    });
    let on_host = || LoadAverage::current().map_or(u64::MAX, |it| it.max.into());
    let is_close = |count: u64, limit: u64| count.saturating_add(MARGIN) >= limit;
    let by_user = USER.filter(|&it| is_close(on_host(), it) && is_close(tasks_of_user(), it));
    let (limit, by) = by_user.map(|limit| (limit, "ulimit -u")).or_else(|| {
        let is_full =
            |(file, limit): &&(PathBuf, u64)| number(file).is_some_and(|it| is_close(it, *limit));
        GROUPS.iter().find(is_full).map(|(_, limit)| (*limit, "its control group"))
    })?;
    Some(format!(
        "a rank may have been refused a thread or a process, since the host allows only {limit} of \
         them ({by}) and nearly all were in use"
    ))
}

fn tasks_of_user() -> u64 {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let lists = processes.filter_map(|process| process.path().join("task").metadata().ok());
    let user = Uid::current().as_raw();
    // A folder has two links, and one for each folder in it.
    lists.filter(|it| it.uid() == user).map(|it| it.nlink().saturating_sub(2)).sum()
}

/// Without a limit, a control group's file says `max`.
fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

fn own_cgroups(controller: &str) -> Vec<PathBuf> {
    let mounts = MountInfos::from_file("/proc/self/mountinfo").ok();
    let groups = ProcessCGroups::from_file("/proc/self/cgroup").ok();
    mounts.zip(groups).map_or(Vec::new(), |(mounts, groups)| cgroups(&mounts, &groups, controller))
}

/// The folders of a process's groups, and of those above them. Slurm limits a job, and puts its
/// processes in groups some levels beneath that.
fn cgroups(mounts: &MountInfos, groups: &ProcessCGroups, controller: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for mount in mounts {
        let ours = groups.0.iter().filter(|group| match mount.fs_type.as_str() {
            "cgroup2" => group.hierarchy == 0,
            "cgroup" if mount.super_options.contains_key(controller) => {
                group.controllers.iter().any(|it| it == controller)
            }
            _ => false,
        });
        let beneath =
            ours.filter_map(|group| Path::new(&group.pathname).strip_prefix(&mount.root).ok());
        folders.extend(beneath.flat_map(Path::ancestors).map(|it| mount.mount_point.join(it)));
    }
    folders
}

fn tightest_memory_limit(cgroups: &[PathBuf]) -> Option<u64> {
    let files =
        |folder: &PathBuf| ["memory.max", "memory.limit_in_bytes"].map(|it| folder.join(it));
    cgroups.iter().flat_map(files).filter_map(|file| number(&file)).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(mount: &str, group: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files.iter().map(|(file, text)| (root.path().join(file), text)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let mount =
            format!("40 36 0:36 {}\n", mount.replace("HERE", root.path().to_str().unwrap()));
        let mounts = MountInfos::from_read(mount.as_bytes()).unwrap();
        let groups = ProcessCGroups::from_read(group.as_bytes()).unwrap();
        tightest_memory_limit(&cgroups(&mounts, &groups, "memory"))
    }

    #[test]
    fn the_limit_of_a_job_holds_in_the_groups_beneath_it() {
        let version_2 = [
            ("slurm/job_7/memory.max", "2000\n"),
            ("slurm/job_7/step_0/memory.max", "3000\n"),
            ("slurm/job_7/step_0/task_0/memory.max", "max\n"),
            ("slurm/job_8/memory.max", "5\n"),
        ];
        let unified = "/ HERE rw - cgroup2 cgroup2 rw";
        assert_eq!(limit(unified, "0::/slurm/job_7/step_0/task_0\n", &version_2), Some(2000));
        assert_eq!(limit(unified, "0::/slurm\n", &version_2), None);

        // A container has only its own group mounted.
        let version_1 = [
            ("memory.limit_in_bytes", "900\n"),
            ("step/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        let own = "/box HERE rw - cgroup cgroup rw,memory";
        assert_eq!(limit(own, "5:cpu:/\n4:memory:/box/step\n", &version_1), Some(900));
    }
}
