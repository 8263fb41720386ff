//! An expression without its Rust type.

use std::sync::Arc;

use super::{MAX_OPERATIONS, Readable, formula::too_many_operations, same_length};
use crate::{Buffer, Result, algorithms::element::Type};

/// What a node computes. `code.rs` has the OpenCL C of each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Op {
    /// These take an [`Input`] and no operand.
    Number,
    Element,
    Scalar,
    /// With the name of a function of `random.cl`.
    Random(&'static str),
    /// Takes a table, a `u64` index and a fallback.
    Lookup,
    /// Takes a table and a needle.
    LowerBound,
    UpperBound,
    Index,
    /// `+`, `-` or `*`.
    Wrapping(&'static str),
    /// A comparison or a bit operation, which C defines for all operands.
    Infix(&'static str),
    /// A built-in function that OpenCL defines for all operands, or a macro of `tile.cl`.
    Call(&'static str),
    /// As `Call`, for a function of floats that takes many instructions.
    Math(&'static str),
    /// A built-in function of a float that returns an `int` for a `bool`.
    Test(&'static str),
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Negate,
    Not,
    Abs,
    Select,
    Cast,
    /// Between types of one size.
    Reinterpret,
}

/// What a node is given when its kernel is launched.
pub(crate) enum Input<'a> {
    None,
    /// A value's bits, or a seed.
    Number(u64),
    Borrowed(Readable<'a>),
    /// A scalar, which the tree keeps alive.
    Owned(Buffer<u8>),
    /// The elements that the kernel replaces.
    Target,
}

pub(crate) struct Node<'a> {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) input: Input<'a>,
    pub(super) operands: [Option<Arc<Node<'a>>>; 3],
    /// At most [`MAX_OPERATIONS`], which bounds the recursion that walks or drops a tree.
    depth: usize,
}

/// Nodes are shared, and one that is reached twice is computed once.
#[derive(Clone)]
pub(crate) struct Tree<'a> {
    /// The first error stands for the whole tree, and is returned when that is used.
    pub(super) root: Result<Arc<Node<'a>>>,
    /// The length of every operand that has one, and so of every view of an [`Op::Element`].
    pub(super) len: Option<usize>,
}

impl<'a> Tree<'a> {
    /// The input and the operands are those that `op` takes. For an [`Op::Element`], the caller
    /// goes on to set the length.
    pub(crate) fn new(op: Op, ty: Type, input: Result<Input<'a>>, operands: &[&Self]) -> Self {
        let len = operands.iter().find_map(|it| it.len);
        let node = || {
            let (mut nodes, mut depth) = ([None, None, None], 1);
            for (node, operand) in nodes.iter_mut().zip(operands) {
                depth = depth.max(1 + node.insert(operand.root.clone()?).depth);
            }
            for (own, len) in operands.iter().filter_map(|it| it.len.zip(len)) {
                same_length(own, len)?;
            }
            if depth > MAX_OPERATIONS {
                return Err(too_many_operations());
            }
            Ok(Arc::new(Node {
                op,
                ty,
                input: input?,
                operands: nodes,
                depth,
            }))
        };
        Self { root: node(), len }
    }

    pub(crate) fn apply(op: Op, ty: Type, operands: &[&Self]) -> Self {
        Self::new(op, ty, Ok(Input::None), operands)
    }

    pub(crate) fn number(ty: Type, word: u64) -> Self {
        Self::new(Op::Number, ty, Ok(Input::Number(word)), &[])
    }

    /// Each element of `from` has the size of `ty`.
    pub(crate) fn elements(ty: Type, from: Result<Readable<'a>>) -> Self {
        let len = from.as_ref().map_or(0, |it| it.len());
        Self::new(Op::Element, ty, from.map(Input::Borrowed), &[]).with_len(len)
    }

    /// Stands for the elements that a kernel replaces, in a formula that is told so.
    pub(crate) fn target(ty: Type, len: usize) -> Self {
        Self::new(Op::Element, ty, Ok(Input::Target), &[]).with_len(len)
    }

    pub(crate) fn with_len(self, len: usize) -> Self {
        let own = self.len.unwrap_or(len);
        let root = self.root.and_then(|it| same_length(own, len).map(|()| it));
        let len = Some(len);
        Self { root, len }
    }

    /// Converts as `as` does.
    pub(crate) fn cast(&self, ty: Type) -> Self {
        match &self.root {
            Ok(node) if node.ty != ty => Self::apply(Op::Cast, ty, &[self]),
            _ => self.clone(),
        }
    }

    pub(crate) fn ty(&self) -> Result<Type> {
        Ok(self.root.as_ref().map_err(Clone::clone)?.ty)
    }

    pub(crate) fn len(&self) -> Option<usize> {
        self.len
    }
}
