//! Puts a program together from the `.cl` files.

use super::{
    element::{Kind, Type},
    shape::Shape,
};
use crate::{Context, Device, ErrorKind, FpConfig, Program, Result};

/// Names one program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub(super) family: Family,
    pub(super) element: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    /// With the macro that selects the operation.
    Reduce(&'static str),
    Scan,
    Elementwise,
    /// With the type of the values, if there are any.
    Sort(Option<Type>),
}

/// A file's name and text.
type File = (&'static str, &'static str);

const TILE: File = ("tile.cl", include_str!("cl/tile.cl"));
const WARP: File = ("warp.cl", include_str!("cl/warp.cl"));
const REDUCE: File = ("reduce.cl", include_str!("cl/reduce.cl"));
const LOOK_BACK: File = ("look_back.cl", include_str!("cl/look_back.cl"));
const SCAN: File = ("scan.cl", include_str!("cl/scan.cl"));
const ELEMENTWISE: File = ("elementwise.cl", include_str!("cl/elementwise.cl"));
const SORT: File = ("sort.cl", include_str!("cl/sort.cl"));

impl Recipe {
    /// Refuses a device that cannot run the program.
    pub(super) fn check_support(self, device: &Device) -> Result<()> {
        let feature = if self.needs_doubles() && device.double_fp_config()?.is_empty() {
            "double precision, which `f64` needs"
        } else if device.profile()? == "EMBEDDED_PROFILE" && !device.has_extension("cles_khr_int64")
        {
            "64-bit integers, which the algorithms index with"
        } else if !device.compiler_available()? {
            "compiling kernels, which the algorithms do at their first use"
        } else {
            return Ok(());
        };
        let (device, feature) = (device.name()?, feature.to_owned());
        Err(ErrorKind::Unsupported { device, feature }.into())
    }

    /// Returns the program and the names of its kernels.
    pub(super) fn build(
        self,
        context: &Context,
        shape: Shape,
    ) -> Result<(Program, &'static [&'static str])> {
        let element = self.element;
        let mut builder = Program::builder("")
            .options("-w")
            .define("TYPE", element.name)
            .define("BITS", element.bits())
            .define("GROUP", shape.group)
            .define("LANES", shape.lanes)
            .define("ROWS", shape.rows)
            .define("ROUNDS", shape.rounds)
            .define("NVIDIA", i32::from(shape.nvidia));
        let mut switches = vec![match element.kind {
            Kind::Unsigned => "UNSIGNED",
            Kind::Signed => "SIGNED",
            Kind::Float => "FLOAT",
        }];
        switches.extend(self.needs_doubles().then_some("DOUBLES"));

        let (files, kernels): (&[File], &[&str]) = match self.family {
            Family::Reduce(operation) => {
                switches.push(operation);
                (&[REDUCE], &["reduce"])
            }
            Family::Scan if shape.nvidia => (&[LOOK_BACK, SCAN], &["scan"]),
            Family::Scan => {
                switches.push("SUM");
                (&[REDUCE, SCAN], &["reduce", "scan"])
            }
            Family::Elementwise => {
                if can_divide_exactly(context)? {
                    builder = builder.options("-cl-fp32-correctly-rounded-divide-sqrt");
                }
                (&[ELEMENTWISE], &["elementwise"])
            }
            Family::Sort(value) => {
                switches.extend(value.map(|_| "PAIRS"));
                let value = value.unwrap_or(element).bits();
                builder = builder.define("TYPE", "uint").define("VALUE", value);
                (&[SORT], &["count", "scatter"])
            }
        };
        for switch in switches {
            builder = builder.define(switch, "");
        }
        for (name, text) in [TILE, WARP].iter().chain(files) {
            builder = builder.named_source(name, text);
        }
        Ok((builder.build(context)?, kernels))
    }

    /// A sort only moves bits.
    fn needs_doubles(self) -> bool {
        self.element.name == "double" && !matches!(self.family, Family::Sort(_))
    }
}

fn can_divide_exactly(context: &Context) -> Result<bool> {
    context.devices().iter().try_fold(true, |all, device| {
        Ok(all && (device.single_fp_config()?).contains(FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT))
    })
}
