//! Lets `ocl` link where there is a driver but no SDK, and so no `libOpenCL.so`.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if let (Ok("linux"), Ok(out)) = (
        env::var("CARGO_CFG_TARGET_OS").as_deref(),
        env::var("OUT_DIR"),
    ) {
        fs::write(format!("{out}/libOpenCL.so"), "INPUT(-l:libOpenCL.so.1)\n")?;
        println!("cargo::rustc-link-search=native={out}");
    }
    Ok(())
}
