//! Puts a program together from the `.cl` files and an expression's code.

use super::{Op, code::Code, formula::Outline, shape::Shape};
use crate::{
    Context, Device, ErrorKind, FpConfig, Program, Result,
    algorithms::element::{Kind, Sealed, Type},
};

pub(crate) const RANDOM: &str = include_str!("cl/random.cl");
const TILE: &str = include_str!("cl/tile.cl");
const SEARCH: &str = include_str!("cl/search.cl");
const TOTAL: &str = include_str!("cl/total.cl");
const WARP: &str = include_str!("cl/warp.cl");
const INDEXED: &str = include_str!("cl/indexed.cl");

/// Names one program.
pub(super) struct Recipe {
    pub(super) device: Device,
    pub(super) family: Family,
    /// The size of the elements that it stores, which is not 0.
    pub(super) size: usize,
    pub(super) outline: Outline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Assign,
    Reduce(Reduction),
    /// It is segmented if its expression has a flag.
    Scan,
    Mark,
    Compact,
    Gather,
    /// With the most bins that a group counts by itself, or 0.
    Histogram(usize),
    Sort {
        is_float: bool,
        /// Whether a place, with a tile's padding, may need over 32 bits.
        is_long: bool,
        value_size: Option<usize>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Moments,
}

impl Family {
    /// Returns its files, and the names of their kernels.
    fn parts(self) -> (&'static [&'static str], &'static [&'static str]) {
        const LOOK_BACK: &str = include_str!("cl/look_back.cl");
        match self {
            Self::Assign => (&[include_str!("cl/assign.cl")], &["assign"]),
            Self::Reduce(_) => (
                &[TOTAL, WARP, include_str!("cl/reduce.cl")],
                &["reduce", "merge"],
            ),
            Self::Scan => (
                &[TOTAL, WARP, LOOK_BACK, include_str!("cl/scan.cl")],
                &["scan"],
            ),
            Self::Mark => (&[TOTAL, WARP, include_str!("cl/mark.cl")], &["mark"]),
            Self::Compact => (&[TOTAL, WARP, include_str!("cl/compact.cl")], &["compact"]),
            Self::Gather => (&[INDEXED, include_str!("cl/gather.cl")], &["gather"]),
            Self::Histogram(_) => (&[INDEXED, include_str!("cl/histogram.cl")], &["histogram"]),
            Self::Sort { .. } => (
                &[TOTAL, WARP, include_str!("cl/sort.cl")],
                &["count", "scatter"],
            ),
        }
    }

    pub(super) fn kernels(self) -> &'static [&'static str] {
        self.parts().1
    }
}

impl Recipe {
    /// Refuses a device that cannot run the program.
    pub(super) fn check_support(&self) -> Result<()> {
        let device = &self.device;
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

    pub(super) fn build(&self, context: &Context, shape: Shape) -> Result<Program> {
        let mut builder = Program::builder(&self.source(shape));
        if can_divide_exactly(context)? {
            builder = builder.options("-cl-fp32-correctly-rounded-divide-sqrt");
        }
        if !self.device.quirks().caches_builds {
            builder = builder.cached();
        }
        builder.build(context)
    }

    fn source(&self, shape: Shape) -> String {
        let uses = |wanted: fn(Op) -> bool| self.outline.steps.iter().any(|it| wanted(it.op));
        let mut text = TILE.to_owned();
        text.extend(uses(|op| matches!(op, Op::Random(_))).then_some(RANDOM));
        text.extend(uses(|op| matches!(op, Op::LowerBound | Op::UpperBound)).then_some(SEARCH));
        let mut kernels = self.family.parts().0.concat();
        if !self.outline.steps.is_empty() {
            let code = Code::of(&self.outline, shape.group == 1);
            text += &code.function;
            kernels = kernels.replace(" PARAMETERS", &code.parameters);
        }
        text += &kernels;
        if self.needs_doubles() {
            // A program is built for all devices of its context, also those that never run it.
            text = format!(
                "#ifdef cl_khr_fp64\n{text}#else\n{}#endif\n",
                stubs(&kernels)
            );
        }
        self.defines(shape) + &text
    }

    fn defines(&self, shape: Shape) -> String {
        let mut text = String::new();
        let mut define = |name: &str, value: &dyn ToString| {
            text += &format!("#define {name} {}\n", value.to_string());
        };
        define(
            "SIZED_FOR_TILES",
            &"__attribute__((reqd_work_group_size(GROUP, 1, 1)))",
        );
        define("GROUP", &shape.group);
        define("LANES", &shape.lanes);
        define("ROWS", &shape.rows);
        define("NVIDIA", &u8::from(shape.nvidia));
        let out = Type::dividing(self.size);
        define("OUT", &out.name());
        define("PARTS", &format!("{}ul", self.size / out.size()));

        let value = self.outline.value_type().unwrap_or(out);
        define("T", &value.name());
        define(
            "BITS_OF(value)",
            &format!("(OUT)as_{}(value)", value.bits().name()),
        );
        let (mut total, mut identity) = (value, "0".to_owned());
        let mut switches = Vec::from_iter((value.kind == Kind::Float).then_some("FLOAT"));
        match self.family {
            Family::Reduce(reduction) => {
                let [least, most] = match value.kind {
                    Kind::Float => ["(T)NAN"; 2].map(str::to_owned),
                    _ => value.limits(),
                };
                let switch;
                (switch, identity) = match reduction {
                    Reduction::Sum => ("SUM", identity),
                    Reduction::Min => ("MIN", most),
                    Reduction::Max => ("MAX", least),
                    Reduction::ArgMin => ("ARGMIN", most),
                    Reduction::ArgMax => ("ARGMAX", least),
                    Reduction::Moments => ("MOMENTS", identity),
                };
                switches.push(switch);
                define("MERGED", &shape.merged());
            }
            Family::Scan => switches.extend(self.outline.flag.map(|_| "SEGMENTED")),
            Family::Mark | Family::Compact => {
                total = u32::TYPE;
                define("BATCH", &if self.size <= 8 { 16 } else { 4 });
            }
            Family::Histogram(near_bins) => define("NEAR_BINS", &near_bins),
            Family::Sort {
                is_float,
                is_long,
                value_size,
            } => {
                total = u64::TYPE;
                switches.extend(is_float.then_some("FLOAT"));
                switches.extend(value_size.map(|_| "PAIRS"));
                define("VALUE", &value_size.map_or(out, Type::dividing).name());
                define("PLACE", &if is_long { "ulong" } else { "uint" });
            }
            Family::Assign | Family::Gather => {}
        }
        define("ACC", &total.name());
        define("IDENTITY", &identity);
        for switch in switches {
            define(&format!("IS_{switch}"), &1);
        }
        text
    }

    fn needs_doubles(&self) -> bool {
        self.outline.steps.iter().any(|it| it.ty == f64::TYPE)
    }
}

/// Returns the kernels of `text` with empty bodies.
fn stubs(text: &str) -> String {
    let heads = text.split("SIZED_FOR_TILES").skip(1);
    let heads = heads.filter_map(|kernel| kernel.split_once('{'));
    (heads.map(|(head, _)| format!("SIZED_FOR_TILES{head}{{}}\n"))).collect()
}

fn can_divide_exactly(context: &Context) -> Result<bool> {
    context.devices().iter().try_fold(true, |all, device| {
        Ok(all && (device.single_fp_config()?).contains(FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT))
    })
}
