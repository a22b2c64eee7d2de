//! The file and line of an address, from the debug information of a program and of its libraries.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use addr2line::Loader;
use procfs::FromRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMaps};
use rankle_observation::SourceLine;
use rankle_sim_core::Map;

use super::sandbox::Sandbox;
use super::tasks::Task;

/// No code lies so high, so the sites from here on stand for lines of scripts.
pub(super) const FIRST_IN_SCRIPT: u64 = 1 << 63;

const SYSTEM_HEADERS: &str = "/usr/include";

pub(super) struct Places {
    program: Object,
    /// The code that has been seen to be mapped, and the library of any that is not the program's.
    code: RefCell<Vec<(Range<u64>, Option<Object>)>>,
    lines: RefCell<Map<(Vec<u8>, u64), ()>>,
}

struct Object {
    file: PathBuf,
    load_address: u64,
    /// Most runs have no finding, and never need it.
    loader: OnceCell<Option<Loader>>,
}

impl Object {
    fn new(file: PathBuf, load_address: u64) -> Self {
        Self { file, load_address, loader: OnceCell::new() }
    }

    /// Code that was inlined from one of the system's headers is placed where the program uses it.
    fn place(&self, site: u64) -> Option<SourceLine> {
        let loader = self.loader.get_or_init(|| Loader::new(&self.file).ok()).as_ref()?;
        let mut frames =
            loader.find_frames(site.checked_sub(self.load_address)?.checked_sub(1)?).ok()?;
        let lines = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| {
            let (location, name) = (frame.location?, frame.function);
            let function = name.and_then(|name| Some(name.demangle().ok()?.into_owned()));
            Some(SourceLine { file: location.file?.into(), line: location.line?.into(), function })
        });
        lines.min_by_key(|it| it.file.starts_with(SYSTEM_HEADERS))
    }
}

impl Places {
    pub(super) fn new(file: PathBuf, load_address: u64) -> Self {
        Self {
            program: Object::new(file, load_address),
            code: RefCell::default(),
            lines: RefCell::default(),
        }
    }

    /// Reads the mappings of `process`, unless `site` is in one that is known.
    pub(super) fn notice(&self, site: u64, process: Task, sandbox: &Sandbox) {
        let mut code = self.code.borrow_mut();
        if !(1..FIRST_IN_SCRIPT).contains(&site)
            || code.iter().any(|(range, _)| range.contains(&site))
        {
            return;
        }
        let maps =
            Vec::from_iter(MemoryMaps::from_file(process.entry("maps")).into_iter().flatten());
        let is_code = |it: &&procfs::process::MemoryMap| it.perms.contains(MMPermissions::EXECUTE);
        let found =
            maps.iter().filter(is_code).find(|it| (it.address.0..it.address.1).contains(&site));
        let library = found.and_then(|found| {
            let (MMapPath::Path(file), first) =
                (&found.pathname, maps.iter().find(|it| it.pathname == found.pathname)?)
            else {
                return None;
            };
            let file = sandbox.library_at(file)?;
            (sandbox.executable_of(process.0)? != file).then(|| Object::new(file, first.address.0))
        });
        code.push((found.map_or(site..site + 1, |it| it.address.0..it.address.1), library));
    }

    pub(super) fn in_script(&self, file: Vec<u8>, line: u64) -> u64 {
        FIRST_IN_SCRIPT + self.lines.borrow_mut().insert_full((file, line), ()).0 as u64
    }

    /// Where the call that returns to `site` is.
    pub(super) fn of(&self, site: u64) -> Option<SourceLine> {
        if let Some(nth) = site.checked_sub(FIRST_IN_SCRIPT) {
            let lines = self.lines.borrow();
            let ((file, line), ()) = lines.get_index(nth as usize)?;
            return Some(SourceLine {
                file: OsStr::from_bytes(file).into(),
                line: *line,
                function: None,
            });
        }
        let code = self.code.borrow();
        let library =
            code.iter().find(|(range, _)| range.contains(&site)).and_then(|it| it.1.as_ref());
        library.unwrap_or(&self.program).place(site)
    }
}
