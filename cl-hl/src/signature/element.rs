//! What can be told of an argument's Rust type, of which a launch knows only the `TypeId`.

use std::{
    any::{TypeId, type_name},
    mem::MaybeUninit,
};

use super::{
    ClType, Kind,
    built_in::BuiltIn,
    cl_type::{Description, Form},
};
use crate::vector::Vector;

/// A type that implements [`ClType`].
pub struct Known {
    /// Its own, and that of its `MaybeUninit`.
    ids: [TypeId; 2],
    name: fn() -> &'static str,
    pub(super) description: &'static Description,
}

impl Known {
    /// Returns the entry for `T`.
    pub const fn of<T: ClType>() -> Self {
        Self {
            ids: [TypeId::of::<T>(), TypeId::of::<MaybeUninit<T>>()],
            name: type_name::<T>,
            description: T::DESCRIPTION,
        }
    }
}

inventory::collect!(Known);

/// Lists every type that derives [`ClType`]. Each adds itself as its program or library is loaded.
pub(super) fn derived() -> impl Iterator<Item = &'static Known> {
    inventory::iter::<Known>.into_iter()
}

macro_rules! built_in {
    ($($(#[$when:meta])? $scalar:ty),*; $($(#[$only:meta])? $other:ty),*) => {
        &[
            $($(#[$when])? &[
                Known::of::<$scalar>(),
                Known::of::<Vector<$scalar, 2>>(),
                Known::of::<Vector<$scalar, 3>>(),
                Known::of::<Vector<$scalar, 4>>(),
                Known::of::<Vector<$scalar, 8>>(),
                Known::of::<Vector<$scalar, 16>>(),
            ],)*
            &[$($(#[$only])? Known::of::<$other>()),*],
        ]
    };
}

const BUILT_IN: &[&[Known]] = built_in! {
    i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, #[cfg(feature = "half")] half::f16;
    isize,
    usize,
    #[cfg(feature = "num-complex")] num_complex::Complex32,
    #[cfg(feature = "num-complex")] num_complex::Complex64
};

/// The Rust type of an argument's value, elements or packets.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    id: TypeId,
    pub(super) name: &'static str,
    pub(super) size: usize,
    /// False if it may stand for any type.
    pub(super) is_checked: bool,
}

/// What is left of an [`Element`] without its arrays and wrappers.
pub(super) struct Innermost {
    pub(super) description: Option<&'static Description>,
    pub(super) size: usize,
    pub(super) in_array: bool,
}

impl Element {
    /// A type with no bytes, such as `Null`, fits any pointer.
    pub(crate) fn of<T: 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            size: size_of::<T>(),
            is_checked: true,
        }
    }

    /// Fits any pointer, and any value of its size.
    pub(crate) fn unchecked<T: 'static>() -> Self {
        let is_checked = false;
        Self {
            is_checked,
            ..Self::of::<T>()
        }
    }

    pub(super) fn innermost(&self) -> Innermost {
        let all = || BUILT_IN.iter().copied().flatten().chain(derived());
        let (name, count) = without_arrays(self.name);
        let size = self.size / count.unwrap_or(1).max(1);
        // Only its name tells that a type is an array. An unexpected name just checks less.
        let by_name = || {
            let mut named = all().filter(|it| (it.name)() == name && it.description.size == size);
            named
                .next()
                .filter(|_| count.is_some() && named.next().is_none())
        };
        let known = all().find(|it| it.ids.contains(&self.id)).or_else(by_name);
        let mut description = known.map(|it| it.description.resolved());
        let mut in_array = count.is_some();
        while let Some(Form::Array(element, _)) = description.map(|it| it.form) {
            (description, in_array) = (Some(element.resolved()), true);
        }
        Innermost {
            description,
            size: description.map_or(size, |it| it.size),
            in_array,
        }
    }

    /// Describes an argument for an error, in the terms of both languages.
    pub(super) fn describe(&self, kind: Kind) -> String {
        let innermost = self.innermost();
        let name = match innermost.built_in().filter(|_| !innermost.in_array) {
            Some(built_in) => format!("`{}` (`{built_in}`)", self.name),
            None => format!("`{}` ({} bytes)", self.name, self.size),
        };
        match kind {
            Kind::Value => format!("a value of {name}"),
            Kind::Pointer => format!("a buffer of {name}"),
            Kind::Local => format!("local memory of {name}"),
            Kind::Pipe { packet_size } if self.size == 0 => {
                format!("a pipe of {packet_size}-byte packets")
            }
            Kind::Pipe { .. } => format!("a pipe of {name}"),
            Kind::Image {
                image_type,
                mutable,
            } => {
                let borrow = if mutable { "&mut" } else { "&" };
                format!("an {image_type:?} by `{borrow}`")
            }
            Kind::Sampler => "a sampler".to_owned(),
            Kind::DeviceQueue => "an on-device queue".to_owned(),
        }
    }
}

impl Innermost {
    pub(super) fn built_in(&self) -> Option<BuiltIn> {
        match self.description?.form {
            Form::BuiltIn(built_in) => Some(built_in),
            _ => None,
        }
    }
}

/// Returns the name of an array's innermost element, and how many of those it has.
fn without_arrays(mut name: &str) -> (&str, Option<usize>) {
    let wrapper = type_name::<MaybeUninit<u8>>().trim_end_matches("u8>");
    let between = |name, start, end| str::strip_prefix(name, start)?.strip_suffix(end);
    let mut count = None;
    loop {
        let array = between(name, "[", ']').and_then(|it| it.rsplit_once("; "));
        if let Some((element, Ok(len))) = array.map(|(it, len)| (it, len.parse::<usize>())) {
            (name, count) = (element, Some(len.saturating_mul(count.unwrap_or(1))));
        } else if let Some(inner) = between(name, wrapper, '>') {
            name = inner;
        } else {
            return (name, count);
        }
    }
}
