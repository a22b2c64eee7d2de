//! Finds whole paths into a working folder in an argument, so that they can lead into the mirror.

use std::path::Path;

/// What may stand before or after a path in an option, a list or a shell command.
const DELIMITERS: &str = " \t\n=:,;'\"<>|&()";

/// `text`, with `own` in place of every spelling of the folder `real`, links included.
pub(super) fn relocate(text: &str, real: &Path, own: &Path) -> String {
    let (mut relocated, mut rest) = (String::new(), text);
    while let Some(start) = rest.find('/') {
        let (before, path) = rest.split_at(start);
        relocated.push_str(before);
        let word = relocated.rsplit(|it| DELIMITERS.contains(it)).next().unwrap_or_default();
        let may_start = word.is_empty() || word.starts_with('-') && !word.contains('/');
        let found = may_start.then(|| way_in(path, real, own)).flatten();
        let (len, replacement) = found.unwrap_or((1, "/".into()));
        relocated.push_str(&replacement);
        rest = &path[len..];
    }
    relocated + rest
}

/// The length of the shortest start of `text` that leads into `real`, and what stands for it.
fn way_in(text: &str, real: &Path, own: &Path) -> Option<(usize, String)> {
    let ends = text.char_indices().skip(1).chain([(text.len(), '/')]);
    for (end, next) in ends.filter(|&(_, next)| next == '/' || DELIMITERS.contains(next)) {
        match Path::new(&text[..end]).canonicalize() {
            Ok(place) => {
                if let Ok(inside) = place.strip_prefix(real) {
                    let place = own.join(inside).components().as_path().to_string_lossy().into();
                    return Some((end, place));
                }
            }
            Err(_) if next == '/' => return None,
            Err(_) => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_folder_is_replaced_and_nothing_else() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let real = top.join("my work");
        std::fs::create_dir_all(real.join("sub")).unwrap();
        std::os::unix::fs::symlink(&real, top.join("link")).unwrap();
        let top = top.to_str().unwrap();
        for (text, expected) in [
            ("TOP/my work", "/own"),
            ("--out=TOP/link/sub/new", "--out=/own/sub/new"),
            ("-oTOP/link/", "-o/own/"),
            ("cd TOP/link; cat <TOP/link/a", "cd /own; cat </own/a"),
            ("TOP/linked .TOP/link / é/", "TOP/linked .TOP/link / é/"),
        ] {
            let relocated = relocate(&text.replace("TOP", top), &real, Path::new("/own"));
            assert_eq!(relocated, expected.replace("TOP", top));
        }
    }
}
