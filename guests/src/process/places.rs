//! The file and line of an address, from a program's debug information.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use addr2line::Loader;

pub(super) struct Places {
    file: PathBuf,
    load_address: u64,
    /// Most runs have no finding, and never need it.
    loader: OnceCell<Option<Loader>>,
}

impl Places {
    pub(super) fn new(file: PathBuf, load_address: u64) -> Self {
        Self { file, load_address, loader: OnceCell::new() }
    }

    /// Where the call that returns to `site` is, as in `repro.c:27`.
    pub(super) fn of(&self, site: u64) -> Option<String> {
        let loader = self.loader.get_or_init(|| Loader::new(&self.file).ok()).as_ref()?;
        let place =
            loader.find_location(site.checked_sub(self.load_address)?.checked_sub(1)?).ok()??;
        Some(format!("{}:{}", Path::new(place.file?).file_name()?.display(), place.line?))
    }
}
