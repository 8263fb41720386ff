//! The OpenCL C of an expression. It is defined for every input, and holds no text of the user's.

use super::{
    Op,
    formula::{Outline, Step},
};
use crate::algorithms::element::{Kind, Type};

/// An expression as the function `evaluate`, and its parameters.
pub(super) struct Code {
    /// Each with a comma before it.
    pub(super) parameters: String,
    pub(super) function: String,
}

impl Code {
    /// Step n is the variable `vn`. Its parameters are `pn`, `startn` and `lenn`, and what it loads
    /// or draws for the round is `an`.
    ///
    /// A CPU's compiler leaves most [`Op::Math`] scalar. So if a work-item `is_alone` in its group,
    /// each of those has a loop of its own, over vectors.
    pub(super) fn of(outline: &Outline, is_alone: bool) -> Self {
        let is_apart = |step: &Step| is_alone && matches!(step.op, Op::Math(_));
        let is_array = outliving_their_loop(outline, is_apart);
        let variable = |n: u8| match is_array[usize::from(n)] {
            true => format!("v{n}[i]"),
            false => format!("v{n}"),
        };
        let [mut parameters, mut arguments, mut loads, mut body] = [const { String::new() }; 4];
        for (n, &step) in outline.steps.iter().enumerate() {
            // The type that the operation works on, which for a search is also that of the table.
            let from = outline.steps[usize::from(step.operands[0])].ty;
            let is_search = matches!(step.op, Op::LowerBound | Op::UpperBound);
            let (t, bits) = (step.ty.name(), step.ty.bits().name());
            let pointee = if is_search { from.bits().name() } else { bits };

            let (count, pointer) = (step.arguments(), format!("global const {pointee}*"));
            let first = if count == 1 { "ulong" } else { &pointer };
            for (ty, name) in &[(first, "p"), ("ulong", "start"), ("ulong", "len")][..count] {
                parameters += &format!(", {ty} {name}{n}");
                arguments += &format!(", {name}{n}");
            }
            loads += &match step.op {
                Op::Element => format!("LOAD({bits}, a{n}, p{n} + start{n} + base, length, 0)\n"),
                Op::Scalar => format!("const {bits} a{n} = p{n}[start{n}];\n"),
                Op::Random(name) => {
                    let block = 16 / step.ty.size();
                    format!("DRAW({t}, {block}, {name}_{t}{block}, a{n}, p{n}, base, length)\n")
                }
                _ => String::new(),
            };
            loads.extend(is_array[n].then(|| format!("{t} v{n}[ITEMS];\n")));
            body += &if is_apart(&step) {
                let [a, b, _] = step.operands.map(|it| format!("WIDE(v{it})"));
                let call = operation(n, step, from, &[a, b, String::new()]);
                let operands = step
                    .operands()
                    .map(|it| format!("FILL_UP(v{it}, length)\n"));
                let filling = String::from_iter(operands);
                format!("}}\n{filling}EACH_WIDE(v{n}, length, {call})\nEACH_ITEM(i, length) {{\n")
            } else {
                let value = operation(n, step, from, &step.operands.map(variable));
                match is_array[n] {
                    true => format!("v{n}[i] = {value};\n"),
                    false => format!("const {t} v{n} = {value};\n"),
                }
            };
        }
        body += &format!("values[i] = {};\n", variable(outline.value));
        body.extend((outline.flag).map(|flag| format!("flags[i] = {};\n", variable(flag))));
        let function = format!(
            "INLINE void evaluate(T* values, uchar* flags, ulong base, uint length{parameters}) {{\n\
             {loads}EACH_ITEM(i, length) {{\n{body}}}\n}}\n\
             #define EVALUATE(values, flags, base, length) \
             evaluate(values, flags, base, length{arguments})\n"
        );
        Self {
            parameters,
            function,
        }
    }
}

/// Returns, for each step, whether one that `is_apart` lies between it and a use, or is either.
fn outliving_their_loop(outline: &Outline, is_apart: impl Fn(&Step) -> bool) -> Vec<bool> {
    let mut outlives = vec![false; outline.steps.len()];
    let mut latest_apart = None;
    for (n, step) in outline.steps.iter().enumerate() {
        latest_apart = is_apart(step).then_some(n).or(latest_apart);
        (step.operands()).for_each(|it| outlives[it] |= Some(it) <= latest_apart);
    }
    let results = [outline.value].into_iter().chain(outline.flag);
    (results.map(usize::from)).for_each(|it| outlives[it] |= Some(it) <= latest_apart);
    outlives
}

fn operation(n: usize, step: Step, from: Type, operands: &[String; 3]) -> String {
    let [a, b, c] = operands;
    let (t, bits, wide) = (
        step.ty.name(),
        step.ty.bits().name(),
        step.ty.wrapping().name(),
    );
    // XORs in a zero that no compiler can foresee, so that it concludes nothing about the value.
    let hide = |value: &str| format!("as_{t}(({bits})(({bits})({value}) ^ ({bits})(base >> 63)))");
    // Only conversion to an unsigned type is defined to wrap. NVIDIA's compiler makes 32768 of a
    // negated `short` of -32768, and Oclgrind cannot run what its own makes of an absolute value.
    let wrap = |value: &str| match step.ty.kind {
        Kind::Signed => hide(value),
        _ => format!("as_{t}(({bits})({value}))"),
    };
    let negated = wrap(&format!("0 - ({wide}){a}"));
    let distance = format!("(({wide}){b} & {})", 8 * step.ty.size() - 1);
    match (step.op, step.ty.kind) {
        (Op::Number, _) => wrap(&format!("p{n}")),
        (Op::Element, _) => format!("as_{t}(a{n}[i])"),
        (Op::Scalar, _) => format!("as_{t}(a{n})"),
        (Op::Random(_), _) => format!("a{n}[i]"),
        (Op::Index, _) => "base + OFFSET(i)".into(),
        (Op::Lookup, _) => format!("{a} < len{n} ? as_{t}(p{n}[start{n} + {a}]) : {b}"),
        (Op::LowerBound | Op::UpperBound, _) => {
            let (key, bits, after) = (from.name(), from.bits().name(), step.op == Op::UpperBound);
            format!("search_{key}(p{n} + start{n}, len{n}, as_{bits}({a}), {after})")
        }
        (Op::Infix(symbol), _) | (Op::Wrapping(symbol), Kind::Float) => format!("{a} {symbol} {b}"),
        (Op::Wrapping(symbol), _) => wrap(&format!("({wide}){a} {symbol} ({wide}){b}")),
        (Op::Call(name) | Op::Math(name), _) => {
            format!("{name}({})", operands[..step.count.into()].join(", "))
        }
        (Op::Test(name), _) => format!("{name}({a}) != 0"),

        (Op::Divide, Kind::Float) => format!("{a} / {b}"),
        (Op::Divide, Kind::Signed) => format!("{b} == 0 ? 0 : {b} == -1 ? {negated} : {a} / {b}"),
        (Op::Divide, _) => format!("{b} == 0 ? 0 : {a} / {b}"),
        (Op::Remainder, Kind::Float) => format!("fmod({a}, {b})"),
        (Op::Remainder, Kind::Signed) => format!("{b} == 0 || {b} == -1 ? 0 : {a} % {b}"),
        (Op::Remainder, _) => format!("{b} == 0 ? 0 : {a} % {b}"),
        (Op::ShiftLeft, _) => wrap(&format!("({wide}){a} << {distance}")),
        // OpenCL C fills with the sign.
        (Op::ShiftRight, _) => format!("{a} >> {distance}"),

        (Op::Negate, Kind::Float) => format!("-{a}"),
        (Op::Negate, _) => negated,
        (Op::Not, Kind::Bool) => format!("!{a}"),
        (Op::Not, _) => wrap(&format!("~({wide}){a}")),
        (Op::Abs, Kind::Float) => format!("fabs({a})"),
        // PoCL's `abs` is undefined for the least integer.
        (Op::Abs, Kind::Signed) => format!("{a} < 0 ? {negated} : {a}"),
        (Op::Abs, _) => a.clone(),
        (Op::Select, _) => format!("{a} ? {b} : {c}"),

        (Op::Reinterpret, _) => format!("as_{t}({a})"),
        (Op::Cast, Kind::Float) if from.kind == Kind::Float => format!("({t}){a}"),
        // With AVX-512, PoCL 7 rounds a double to 0 if it knows that it was an integer.
        (Op::Cast, Kind::Float) => hide(&format!("as_{bits}(({t}){a})")),
        (Op::Cast, _) if from.kind != Kind::Float => wrap(a),
        // As a float, the greatest integer is exact or rounds up, so what is below it converts.
        (Op::Cast, _) => {
            let (float, [least, most]) = (from.name(), step.ty.limits());
            format!(
                "{a} != {a} ? 0 : {a} <= ({float}){least} ? {least} \
                 : {a} >= ({float}){most} ? {most} : ({t}){a}"
            )
        }
    }
}
