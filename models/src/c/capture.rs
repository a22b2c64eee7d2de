//! One of a program's output streams. All ranks append to the same file, and so in their true order.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// More than this of one run's stream is not read.
const BYTES_MAX: u64 = 64 << 20;

pub(super) struct Capture {
    file: File,
    /// How much [`new_lines`](Self::new_lines) has given out.
    seen: Cell<u64>,
}

impl Capture {
    pub(super) fn new() -> io::Result<Self> {
        let file = tempfile::Builder::new().append(true).tempfile()?.into_file();
        Ok(Self { file, seen: Cell::new(0) })
    }

    pub(super) fn writer(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    fn len(&self) -> u64 {
        self.file.metadata().map_or(0, |it| it.len())
    }

    fn read_from(&self, start: u64) -> Vec<u8> {
        let mut bytes = vec![0; self.len().min(BYTES_MAX).saturating_sub(start) as usize];
        self.file.read_exact_at(&mut bytes, start).map_or(Vec::new(), |()| bytes)
    }

    /// The lines that have been finished since this was last called, and with `all` the rest too.
    pub(super) fn new_lines(&self, all: bool) -> Vec<u8> {
        let mut bytes = self.read_from(self.seen.get());
        if !all {
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1));
        }
        self.seen.update(|seen| seen + bytes.len() as u64);
        bytes
    }

    /// Empties it.
    pub(super) fn take(&self) -> Vec<u8> {
        let mut bytes = self.read_from(0);
        if !bytes.is_empty() {
            if self.len() > BYTES_MAX {
                bytes.extend(
                    format!("\n[rankle keeps only the first {} MiB]\n", BYTES_MAX >> 20).bytes(),
                );
            }
            let _ = self.file.set_len(0);
            self.seen.set(0);
        }
        bytes
    }
}
