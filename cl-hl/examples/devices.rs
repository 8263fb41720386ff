//! Describes every device, for people or, with `--json`, for programs.

use std::{env, error::Error, process::ExitCode};

use cl_hl::Device;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let devices = Device::all()?;
    let reports: Vec<_> = devices.iter().map(Device::report).collect();
    match &arguments[..] {
        [flag] if flag == "--json" => println!("{}", serde_json::to_string_pretty(&reports)?),
        [] => {
            // With no device, this fails and says how to install one.
            let best = Device::best()?;
            assert!(devices.contains(&best));
            for (index, (device, report)) in devices.iter().zip(&reports).enumerate() {
                let mark = if *device == best { " (default)" } else { "" };
                println!("{index}{mark}: {report}\n");
            }
            println!(
                "Set CL_HL_DEVICE to an index, `gpu`, `cpu` or part of a name to choose another."
            );
        }
        _ => {
            eprintln!("usage: devices [--json]");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
