//! A figure's two files.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use plotters::prelude::{BitMapBackend, SVGBackend};

use super::{Figure, WIDTH};
use crate::{Error, Output, head, write_file};

/// The keyword and the text with which a PNG is signed.
const SIGNATURE: (&str, &str) = ("Software", "rankle");

/// How every release has begun a figure's title.
const TITLE: &str =
    r#"<text x="14" y="12" dy="0.76em" text-anchor="start" font-family="sans-serif""#;

impl Figure {
    /// The files of the figure of this name.
    pub(crate) fn outputs(folder: &Path, name: &str) -> [Output; 2] {
        let [svg, png] = paths(folder, name);
        [Output::derived(svg, is_our_svg), Output::derived(png, is_our_png)]
    }

    /// Writes its SVG and its PNG into `folder`, and returns the former.
    pub(crate) fn write(&self, folder: &Path) -> Result<String, Error> {
        let [svg_path, png_path] = paths(folder, &self.name);
        let svg = self.svg().map_err(|cause| Error::Write(svg_path.clone(), cause))?;
        let png = self.png().map_err(|cause| Error::Write(png_path.clone(), cause))?;
        write_file(&png_path, png)?;
        write_file(&svg_path, &svg)?;
        Ok(svg)
    }

    fn svg(&self) -> io::Result<String> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, self.size())).map_err(io::Error::other)?;
        Ok(svg)
    }

    fn png(&self) -> io::Result<Vec<u8>> {
        let (width, height) = self.size();
        let mut pixels = vec![0; (width * height * 3) as usize];
        self.draw(BitMapBackend::with_buffer(&mut pixels, (width, height)))
            .map_err(io::Error::other)?;
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_text_chunk(SIGNATURE.0.into(), SIGNATURE.1.into())?;
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(png)
    }
}

fn paths(folder: &Path, name: &str) -> [PathBuf; 2] {
    ["svg", "png"].map(|extension| folder.join(format!("{name}.{extension}")))
}

fn is_our_svg(path: &Path) -> bool {
    head(path).is_some_and(|text| {
        text.starts_with(&format!(r#"<svg width="{WIDTH}" "#))
            && text.lines().nth(2).is_some_and(|line| line.starts_with(TITLE))
    })
}

fn is_our_png(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let Ok(reader) = png::Decoder::new(BufReader::new(file)).read_info() else { return false };
    let png::Info { width, height, uncompressed_latin1_text: texts, .. } = reader.info();
    if texts.iter().any(|it| (it.keyword.as_str(), it.text.as_str()) == SIGNATURE) {
        return true;
    }
    // Version 0.1 signed no PNG, but it left an SVG of the same size beside each.
    let twin = path.with_extension("svg");
    let size = format!(r#"<svg width="{width}" height="{height}" "#);
    twin.is_file() && is_our_svg(&twin) && head(&twin).is_some_and(|text| text.starts_with(&size))
}
