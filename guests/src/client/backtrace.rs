//! Where in its library a rank is, by the names that the library's files have.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use goblin::elf::Elf;
use rankle_observation::Address;
use rankle_sim_core::{Map, RecordKind};

use super::{Client, Served};

const FRAMES_MAX: i64 = 48;
/// A story names so many of the functions that led to a transfer.
const CALLERS_MAX: usize = 3;

#[derive(Clone)]
pub(super) enum Frame {
    Shim,
    Function(String),
    /// A stripped file has no names for its private functions.
    InFile(String),
}

/// The functions of a file, in order of address.
type Functions = Rc<[(Range<u64>, String)]>;

thread_local! {
    static FUNCTIONS: RefCell<Map<PathBuf, Functions>> = RefCell::default();
}

fn read_functions(file: &Path) -> Option<Functions> {
    let bytes = std::fs::read(file).ok()?;
    let elf = Elf::parse(&bytes).ok()?;
    let tables = [(&elf.syms, &elf.strtab), (&elf.dynsyms, &elf.dynstrtab)];
    let named = tables.into_iter().flat_map(|(symbols, names)| {
        symbols.iter().filter(|it| it.is_function() && it.st_size > 0).filter_map(|it| {
            // A compiler's suffix, such as `.isra.0`, is no part of the source's name.
            let name = names.get_at(it.st_name)?.split('.').next()?;
            Some((it.st_value..it.st_value + it.st_size, name.to_owned()))
        })
    });
    let mut functions = Vec::from_iter(named);
    functions.sort_by(|one, other| (one.0.start, &one.1).cmp(&(other.0.start, &other.1)));
    Some(functions.into())
}

fn function_at(file: &Path, offset: u64) -> Option<String> {
    let functions = FUNCTIONS.with_borrow_mut(|known| {
        known.entry(file.into()).or_insert_with(|| read_functions(file).unwrap_or_default()).clone()
    });
    let before = functions.partition_point(|(span, _)| span.start <= offset);
    functions[..before].last().filter(|(span, _)| span.contains(&offset)).map(|it| it.1.clone())
}

impl Client {
    /// The frames of the library that it is in, the innermost first.
    pub(super) fn backtrace(&self) -> Served<Vec<String>> {
        let mut names =
            Vec::from_iter(self.library_frames()?.into_iter().filter_map(|it| match it {
                Frame::Shim => None,
                Frame::Function(name) | Frame::InFile(name) => Some(name),
            }));
        names.dedup();
        Ok(names)
    }

    /// Tells the trace, if one is kept, what the library does and which of its functions do it.
    pub(crate) fn note_with_callers(&self, deed: impl FnOnce() -> String) -> Served<()> {
        // Up to a snapshot, a traced run must ask the processes just what others do.
        if !self.process().sim().is_traced() || self.watchdog.is_schedule_held() {
            return Ok(());
        }
        let named = self.library_frames()?.into_iter().filter_map(|frame| match frame {
            Frame::Function(name) if !name.trim_start_matches('P').starts_with("MPI_") => {
                Some(name)
            }
            _ => None,
        });
        let callers = Vec::from_iter(named.take(CALLERS_MAX)).join(" < ");
        let from = if callers.is_empty() { "" } else { ", from " };
        let (process, text) = (self.process(), || format!("{}{from}{callers}", deed()));
        process.sim().record(process.agent().actor(), RecordKind::Post, None, text);
        Ok(())
    }

    /// Those between the shim's function that has called rankle and its wrapper of the MPI call.
    fn library_frames(&self) -> Served<Vec<Frame>> {
        let (backtrace, room) = (self.function("backtrace")?, self.scratch::<u64>());
        let count = self.call(backtrace, &[room.word(), FRAMES_MAX])? as i32;
        let mut frames = Vec::new();
        for address in room.read_all(self, count as u64)? {
            match self.frame(address)? {
                Some(Frame::Shim) if frames.is_empty() => {}
                Some(Frame::Shim) => break,
                frame => frames.extend(frame),
            }
        }
        Ok(frames)
    }

    fn frame(&self, address: u64) -> Served<Option<Frame>> {
        if let Some(known) = self.frames.borrow().get(&address) {
            return Ok(known.clone());
        }
        let (dladdr, room) = (self.function("dladdr")?, self.scratch::<[u64; 2]>());
        let mut frame = None;
        if self.call(dladdr, &[address as i64, room.word()])? as i32 != 0 {
            let [name, base] = room.read(self)?;
            let name = self.string(Address(name))?;
            let file = Path::new(OsStr::from_bytes(&name));
            let short = file.file_name().unwrap_or_default().to_string_lossy();
            frame = Some(match function_at(file, address - base - 1) {
                _ if short == crate::library::PRELOAD_FILE => Frame::Shim,
                Some(function) => Frame::Function(function),
                None => Frame::InFile(short.into()),
            });
        }
        self.frames.borrow_mut().insert(address, frame.clone());
        Ok(frame)
    }
}
