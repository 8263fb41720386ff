//! Decides whether an argument fits a parameter, and else says how to put it right.

use cl_core::types::AccessQualifier;

use super::{
    Element, Kind, Parameter,
    built_in::BuiltIn,
    cl_type::{Description, Form},
    parameter::Takes,
    types::{Answer, Class, Member, Types, members},
};

/// The error is the advice.
pub(super) type Verdict = Result<(), String>;

/// The type of a parameter's value, elements or packets.
#[derive(Clone, Copy)]
pub(super) struct Target {
    class: Class,
    pub(super) size: usize,
    pub(super) align: usize,
}

impl Target {
    /// Gives `None` for `void`, and where the compiler has not said.
    pub(super) fn of(types: &Types, parameter: &Parameter) -> Option<Self> {
        let (class, size, align) = match parameter.named_class() {
            Some(class @ Class::BuiltIn(built_in)) => (class, built_in.size(), built_in.size()),
            Some(handle) => (handle, size_of::<usize>(), align_of::<usize>()),
            None => match types.get(parameter.alias()?) {
                Answer::Known { class, size, place } if size > 0 => {
                    (class, size.try_into().ok()?, place.max(1).try_into().ok()?)
                }
                _ => return None,
            },
        };
        Some(Self { class, size, align })
    }
}

pub(super) fn judge(types: &Types, parameter: &Parameter, kind: Kind, element: Element) -> Verdict {
    let target = Target::of(types, parameter);
    judge_kind(parameter, target.map(|it| it.class), kind)?;
    let (size, by_value) = match kind {
        Kind::Value => (element.size, true),
        Kind::Pipe { packet_size } => (packet_size as usize, true),
        Kind::Pointer | Kind::Local => (element.size, false),
        Kind::Image { .. } | Kind::Sampler | Kind::DeviceQueue => return Ok(()),
    };
    let Some(target) = target else {
        return Ok(());
    };
    let has_size = !by_value || size == target.size;
    let is_exempt = !element.is_checked || element.size == 0;
    if !(has_size && (is_exempt || fits(target, element, by_value))) {
        return Err(advice(parameter, target, element, kind, has_size));
    }
    let fields = fields_to_compare(parameter, element).filter(|_| target.class == Class::Other);
    let Some((name, description)) = fields else {
        return Ok(());
    };
    types.learn(members(name, description).map(|it| it.path).collect());
    members(name, description).try_for_each(|member| judge_member(types, name, &member))
}

/// Returns the source's name for a type and the Rust struct given for it, if that knows its fields.
pub(super) fn fields_to_compare(
    parameter: &Parameter,
    element: Element,
) -> Option<(&str, &'static Description)> {
    let description = element.innermost().description?;
    let has_fields = element.is_checked && matches!(description.form, Form::Struct { .. });
    has_fields.then_some((parameter.alias()?, description))
}

fn judge_kind(parameter: &Parameter, class: Option<Class>, kind: Kind) -> Verdict {
    let takes = parameter.takes();
    let is_handle = matches!(class, Some(Class::Sampler | Class::Queue));
    // A name that the compiler has not explained may be an alias of anything.
    let may_be = |handle| {
        let is_open = class.is_none() && !parameter.target().contains(' ');
        takes == Takes::Value && (class == Some(handle) || is_open)
    };
    let is_read_only = parameter.access == AccessQualifier::ReadOnly;
    let fits = match kind {
        Kind::Value => takes == Takes::Value && !is_handle,
        Kind::Pointer => takes == Takes::Pointer,
        Kind::Local => takes == Takes::Local,
        Kind::Pipe { .. } => takes == Takes::Pipe,
        Kind::Image {
            image_type,
            mutable,
        } => {
            let has_type = parameter.image_type().is_none_or(|it| it == image_type);
            takes == Takes::Image && has_type && (mutable || is_read_only)
        }
        Kind::Sampler => may_be(Class::Sampler),
        Kind::DeviceQueue => may_be(Class::Queue),
    };
    if fits {
        return Ok(());
    }
    let element = match class {
        Some(Class::BuiltIn(built_in)) => built_in.in_rust(),
        _ => "T".to_owned(),
    };
    Err(match (takes, class) {
        (Takes::Value, Some(Class::Sampler)) => "pass a `&Sampler`".to_owned(),
        (Takes::Value, Some(Class::Queue)) => "pass a `&DeviceQueue`".to_owned(),
        (Takes::Value, Some(Class::BuiltIn(_))) => format!("pass a value of `{element}`"),
        (Takes::Value, _) => "pass plain data by value".to_owned(),
        (Takes::Pointer, _) => {
            format!("pass a `Buffer<{element}>`, a view, shared memory or `Null`")
        }
        (Takes::Local, _) => format!("pass `Local::<{element}>::new(len)`"),
        (Takes::Pipe, _) => format!("pass a `&mut Pipe<{element}>`"),
        (Takes::Image, _) => {
            let image = parameter.image_type().map(|it| format!("{it:?}"));
            let borrow = if is_read_only { "&" } else { "&mut" };
            format!(
                "pass an {} by `{borrow}`",
                image.as_deref().unwrap_or("image")
            )
        }
    })
}

/// Compares the types. A value is known to have the right size.
fn fits(target: Target, element: Element, by_value: bool) -> bool {
    let innermost = element.innermost();
    // An array or a struct may stand for several elements, but `[f32; 3]` is no `float3`.
    let tiles = element.size.is_multiple_of(target.size);
    match (target.class, innermost.built_in()) {
        (Class::BuiltIn(wanted), Some(given)) => {
            let are_bytes = [given, wanted].iter().all(|it| it.scalar.ends_with("char"));
            let has_scalar = given.has_scalar_of(wanted) || (are_bytes && !by_value);
            // Scalars may be read as vectors, unless a fourth lane pads those.
            let is_run = given.lanes == 1 && (innermost.in_array || wanted.lanes != 3);
            has_scalar && (given.lanes == wanted.lanes || is_run) && (tiles || !innermost.in_array)
        }
        (Class::BuiltIn(_), None) => tiles,
        (Class::Enum, given) => innermost.size == target.size && given.is_none_or(is_integer),
        (_, Some(given)) => given.lanes == 1 || tiles || target.size.is_multiple_of(given.size()),
        (_, None) => [element.size, innermost.size].contains(&target.size),
    }
}

fn is_integer(built_in: BuiltIn) -> bool {
    built_in.lanes == 1 && built_in.is_integer()
}

fn advice(
    parameter: &Parameter,
    target: Target,
    element: Element,
    kind: Kind,
    has_size: bool,
) -> String {
    let (name, size) = (parameter.target(), target.size);
    let mut advice = match target.class {
        Class::BuiltIn(wanted) => {
            let meaning = parameter
                .alias()
                .map(|_| format!("`{name}` is `{wanted}`, so "));
            let what = if kind == Kind::Value {
                "a value"
            } else {
                "elements"
            };
            format!(
                "{}pass {what} of `{}`",
                meaning.unwrap_or_default(),
                wanted.in_rust()
            )
        }
        Class::Enum => format!("`{name}` is an enum, so pass an integer of {size} bytes"),
        _ if element.innermost().built_in().is_some() => {
            format!("`{name}` has {size} bytes, so pass a `#[repr(C)]` struct of that size")
        }
        _ => format!(
            "`{name}` has {size} bytes, so give the Rust struct the same fields and padding (a \
             vector is aligned to its size, and three lanes take the space of four), which \
             `#[derive(ClType)]` checks"
        ),
    };
    if has_size {
        advice += ", or wrap the argument in `Unchecked`";
    }
    advice
}

/// Holds a field of a Rust struct against the member of the source's type `name`.
fn judge_member(types: &Types, name: &str, member: &Member) -> Verdict {
    let field = &member.path[name.len() + 1..];
    let (class, size, offset) = match types.get(&member.path) {
        Answer::Known { class, size, place } => (class, size, place),
        Answer::Unknown => return Ok(()),
        Answer::Absent => {
            return Err(format!(
                "the source's `{name}` has no `{field}`: give the field the source's name and type, \
                 with `#[cl(name = \"…\")]` if need be, or begin its name with `_` if it is padding"
            ));
        }
    };
    if !field.ends_with(']') && offset != member.offset as u64 {
        return Err(format!(
            "the field `{field}` is at byte {} in Rust and at byte {offset} in the source, so give \
             the fields the source's order and padding",
            member.offset
        ));
    }
    let has_type = match (member.of.form, class) {
        (Form::BuiltIn(given), Class::BuiltIn(wanted)) => {
            given.has_scalar_of(wanted) && given.lanes == wanted.lanes
        }
        (Form::BuiltIn(given), Class::Enum) => is_integer(given),
        // Its element is compared next.
        (Form::Array(..), Class::BuiltIn(wanted)) => wanted.lanes > 1,
        (Form::BuiltIn(_), _) => false,
        (_, class) => class == Class::Other,
    };
    if has_type && size == member.of.size as u64 {
        return Ok(());
    }
    let wanted = match class {
        Class::BuiltIn(wanted) => format!("`{wanted}`, so make it `{}`", wanted.in_rust()),
        Class::Enum => format!("an enum, so make it an integer of {size} bytes"),
        _ => format!("an array, a struct or a pointer of {size} bytes, so make it the same"),
    };
    Err(format!(
        "the field `{field}` is `{}` ({} bytes) in Rust, and in the source {wanted}",
        super::cl_type::declarator(member.of, ""),
        member.of.size
    ))
}
