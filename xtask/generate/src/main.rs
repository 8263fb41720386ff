//! Generates cl-sys, and the calls and status codes of cl-core, from the Khronos headers.

mod api;
mod calls;
mod constants;
mod contract;
mod coverage;
mod headers;
mod layouts;
mod output;
mod status;
mod tables;
mod translate;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;

use api::Api;
use headers::Headers;

#[derive(Parser)]
#[command(about, bin_name = "cargo xtask")]
enum Command {
    /// Regenerate the bindings from the Khronos headers
    Bindgen {
        /// Write nothing, and fail if the committed files differ
        #[arg(long)]
        check: bool,
        /// Read the headers in DIR or DIR/CL instead of the pinned release
        #[arg(long, value_name = "DIR")]
        headers: Option<PathBuf>,
    },
    /// List the items that serve each entry point and core query, and fail on a gap
    Coverage,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let work = root.join("target/opencl-headers");
    match Command::parse() {
        Command::Coverage => coverage::run(&root),
        Command::Bindgen { check, headers } => {
            let headers = match headers {
                Some(folder) => Headers::read(&folder)?,
                None => Headers::pinned(&work)?,
            };
            let api = Api::read(&headers, &work)?;
            let files = output::render(&api, &headers.notice()?)?;
            if check {
                output::check(&root, &files)
            } else {
                output::write(&root, &files)
            }
        }
    }
}
