//! A tree as a list of steps, which names its kernel, and the arguments that go with them.

use std::{ptr, sync::Arc};

use super::{Input, Op, Readable, Tree, Writable, invalid, same_length, tree::Node};
use crate::{Args, AsView, Error, ErrorKind, Result, SameAs, algorithms::element::Type};

/// The most operations in an expression, counting its numbers and buffers, and a shared one once.
///
/// An algorithm may add a few of its own, such as a cast.
pub const MAX_OPERATIONS: usize = 256;

/// The most bytes of kernel arguments that an expression may need.
///
/// A number or a random sequence takes 8, a buffer or a scalar 16, and a table 24. With an
/// algorithm's own arguments, this fits the 1,024 bytes that OpenCL promises.
pub const MAX_ARGUMENT_BYTES: usize = 896;

pub(super) fn too_many_operations() -> Error {
    invalid(format!(
        "the expression has over {MAX_OPERATIONS} operations: store a part of it with `assign`"
    ))
}

/// One operation, whose operands are earlier steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) operands: [u8; 3],
    /// How many of those it has.
    pub(super) count: u8,
}

impl Step {
    pub(super) fn operands(self) -> impl Iterator<Item = usize> {
        (self.operands.into_iter().take(self.count.into())).map(usize::from)
    }

    /// Returns how many arguments it takes: a number, or a pointer, a start and perhaps a length.
    pub(super) fn arguments(self) -> usize {
        match self.op {
            Op::Number | Op::Random(_) => 1,
            Op::Element | Op::Scalar => 2,
            Op::Lookup | Op::LowerBound | Op::UpperBound => 3,
            _ => 0,
        }
    }
}

/// All that decides the code of an expression.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Outline {
    pub(super) steps: Vec<Step>,
    /// The step that is the value, and the one that is a flag beside it.
    pub(super) value: u8,
    pub(super) flag: Option<u8>,
}

impl Outline {
    pub(super) fn value_type(&self) -> Option<Type> {
        Some(self.steps.get(usize::from(self.value))?.ty)
    }
}

/// An expression that has passed every check. Each buffer that it walks has `len` elements.
#[derive(Default)]
pub(crate) struct Formula<'t> {
    pub(super) outline: Outline,
    /// The node of each step.
    nodes: Vec<&'t Node<'t>>,
    /// The index of the first element of the kernel's argument 0, if the formula reads that.
    target_start: u64,
    pub(crate) len: usize,
}

impl<'t> Formula<'t> {
    fn empty(len: usize, target_start: u64) -> Self {
        // Most expressions then allocate each list once.
        const USUAL: usize = 16;
        Self {
            outline: Outline {
                steps: Vec::with_capacity(USUAL),
                ..Outline::default()
            },
            nodes: Vec::with_capacity(USUAL),
            target_start,
            len,
        }
    }

    /// Checks an expression that has a length of its own.
    pub(crate) fn new(value: &'t Tree<'t>) -> Result<Self> {
        value.ty()?;
        let len = value.len.ok_or_else(|| {
            invalid("the expression has no buffer to take a length from: call `with_len`".into())
        })?;
        let mut formula = Self::empty(len, 0);
        formula.outline.value = formula.add_tree(value, None)?;
        Ok(formula)
    }

    /// Checks expressions for a kernel whose first argument is `to`. `target` is the tree of
    /// [`Tree::target`] that stands for `to`, if one was made.
    pub(crate) fn for_target(
        to: &Writable<'_>,
        target: Option<&Tree<'_>>,
        value: &'t Tree<'t>,
        flag: Option<&'t Tree<'t>>,
    ) -> Result<Self> {
        let target = target.and_then(|it| it.root.as_ref().ok());
        let target = target.map(|node| Arc::as_ptr(node).addr());
        let mut formula = Self::empty(to.len(), to.start());
        formula.outline.value = formula.add_tree(value, target)?;
        formula.outline.flag = flag.map(|it| formula.add_tree(it, target)).transpose()?;
        if (formula.nodes.iter()).any(|node| matches!(node.input, Input::Target)) {
            to.readable()?;
        }
        Ok(formula)
    }

    fn add_tree(&mut self, tree: &'t Tree<'t>, target: Option<usize>) -> Result<u8> {
        let root = tree.root.as_ref().map_err(Clone::clone)?;
        same_length(tree.len.unwrap_or(self.len), self.len)?;
        let step = self.add(root, target)?;
        let bytes = 8 * (self.outline.steps.iter().map(|it| it.arguments())).sum::<usize>();
        if bytes > MAX_ARGUMENT_BYTES {
            return Err(ErrorKind::TooLarge {
                what: "the size in bytes of the expression's numbers and buffers as arguments",
                asked: bytes as u128,
                limit: MAX_ARGUMENT_BYTES as u64,
            }
            .into());
        }
        Ok(step)
    }

    /// Returns the step of `node`. `target` is the address of the one node that may be a target.
    fn add(&mut self, node: &'t Node<'t>, target: Option<usize>) -> Result<u8> {
        if let Some(known) = self.nodes.iter().position(|it| ptr::eq(*it, node)) {
            return Ok(known as u8);
        }
        if matches!(node.input, Input::Target) && target != Some(ptr::from_ref(node).addr()) {
            return Err(invalid(
                "the elements that `update` lends can only be used in the expression that it stores"
                    .into(),
            ));
        }
        let (mut operands, mut count) = ([0; 3], 0);
        for operand in node.operands.iter().flatten() {
            operands[usize::from(count)] = self.add(operand, target)?;
            count += 1;
        }
        if self.nodes.len() == MAX_OPERATIONS {
            return Err(too_many_operations());
        }
        self.outline.steps.push(Step {
            op: node.op,
            ty: node.ty,
            operands,
            count,
        });
        self.nodes.push(node);
        Ok((self.nodes.len() - 1) as u8)
    }

    /// Appends the length, the rounds in a tile, and the arguments of the expression's parameters.
    pub(crate) fn pass<'a>(&self, rounds: usize, args: &mut Args<'a>)
    where
        't: 'a,
    {
        args.extend([self.len as u64, rounds as u64]);
        for (node, step) in self.nodes.iter().zip(&self.outline.steps) {
            match &node.input {
                Input::None => {}
                Input::Number(word) => args.push(*word),
                Input::Borrowed(elements) => {
                    elements.pass(args);
                    args.extend((step.arguments() == 3).then_some(elements.len() as u64));
                }
                Input::Owned(bytes) => {
                    let (bytes, size) = (bytes.as_view(), step.ty.size());
                    Readable { bytes, size }.pass(args);
                }
                Input::Target => {
                    args.push(SameAs(0));
                    args.push(self.target_start);
                }
            }
        }
    }
}
