//! Whole trees of operations, against the same in plain Rust.
//!
//! A tree ends in a hash of all its nodes, so one kernel shows a wrong value in any of them.

use std::{any::type_name, array, cell::Cell};

use cl_hl::{Buffer, FpConfig, Queue, View, algorithms::*, bytemuck};
use cl_tests::{Runtime, proptest_config, runtime};
use fastrand::Rng;
use num_traits::AsPrimitive;
use proptest::{prelude::any, test_runner::TestRunner};

use crate::{
    cases::{Case, Number, for_each_shape, has_doubles},
    operations::{Operation, Operations},
    random::plain_bits,
};

/// The factor of the hash, which is odd, and also what stands for a NaN in it.
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
/// Each type has three columns to compute with, and then a sorted one.
const SORTED: usize = 3;

#[derive(Clone)]
struct Node<'a, T> {
    expr: Expr<'a, T>,
    values: Vec<T>,
    /// Its place among all the nodes of its tree.
    number: usize,
}

trait Typed: Operations {
    /// Its place in `with_type`.
    const INDEX: usize;
    fn of<'n, 'a>(nodes: &'n mut Nodes<'a>) -> &'n mut Vec<Node<'a, Self>>;
}

macro_rules! types {
    ($($index:literal $type:ident)*) => {
        #[derive(Default)]
        struct Nodes<'a> {
            $($type: Vec<Node<'a, $type>>,)*
        }

        $(impl Typed for $type {
            const INDEX: usize = $index;
            fn of<'n, 'a>(nodes: &'n mut Nodes<'a>) -> &'n mut Vec<Node<'a, Self>> {
                &mut nodes.$type
            }
        })*

        macro_rules! with_type {
            ($which:expr, $name:ident => $body:expr) => {
                match $which {
                    $($index => {
                        type $name = $type;
                        $body
                    })*
                    _ => unreachable!(),
                }
            };
        }
    };
}

types!(0 u8 1 i8 2 u16 3 i16 4 u32 5 i32 6 u64 7 i64 8 f32 9 f64);

/// The columns of each type that the device has, one after another from the case's offset.
struct Inputs {
    case: Case,
    columns: Vec<(Vec<u8>, Buffer<u8>)>,
}

impl Inputs {
    fn new(queue: &Queue, case: Case) -> Self {
        fn columns<T: Typed>(case: Case) -> Vec<u8> {
            let mut columns: [_; 4] = array::from_fn(|n| case.values(n as u64, T::interesting));
            // The first two start with every pair of edges.
            let edges = T::EDGES.len();
            let [first, second, ..] = &mut columns;
            for i in 0..case.len.min(edges * edges) {
                (first[i], second[i]) = (T::EDGES[i / edges], T::EDGES[i % edges]);
            }
            columns[SORTED].sort_by(T::order);
            let all = [vec![T::zeroed(); case.offset], columns.concat()].concat();
            bytemuck::cast_slice(&all).to_vec()
        }
        let columns = (0..9 + usize::from(has_doubles(queue))).map(|index| {
            let bytes = with_type!(index, T => columns::<T>(case));
            let buffer = Buffer::from_slice(queue, &bytes).unwrap();
            (bytes, buffer)
        });
        let columns = columns.collect();
        Self { case, columns }
    }

    fn column<T: Typed>(&self, n: usize) -> Vec<T> {
        let all = self.columns[T::INDEX].0.chunks(size_of::<T>());
        let own = all.skip(self.case.offset + n * self.case.len);
        Vec::from_iter(own.take(self.case.len).map(bytemuck::pod_read_unaligned))
    }

    fn view<T: Typed>(&self, n: usize) -> View<'_, T> {
        let (first, size) = (self.case.offset + n * self.case.len, size_of::<T>());
        let bytes = (self.columns[T::INDEX].1).slice(first * size..(first + self.case.len) * size);
        bytes.unwrap().cast().unwrap()
    }
}

/// The tables of look-ups and searches, which an expression borrows.
struct Tables<'a> {
    looked_up: View<'a, i32>,
    searched: View<'a, f32>,
}

struct Tree<'a> {
    queue: &'a Queue,
    inputs: &'a Inputs,
    random: Rng,
    nodes: Nodes<'a>,
    /// The type of the latest node.
    latest: usize,
    /// Each node as text, and as what goes into the hash.
    words: Vec<(String, Expr<'a, u64>, Vec<u64>)>,
    mix: Expr<'a, u64>,
    /// 0 where the device may have flushed a value to zero.
    is_sure: Vec<u8>,
    floats: FpConfig,
}

impl<'a> Tree<'a> {
    fn new(queue: &'a Queue, inputs: &'a Inputs) -> Self {
        Self {
            queue,
            inputs,
            random: Rng::with_seed(inputs.case.seed),
            nodes: Nodes::default(),
            latest: 0,
            words: Vec::new(),
            mix: constant(MIX),
            is_sure: vec![1; inputs.case.len],
            floats: queue.device().single_fp_config().unwrap(),
        }
    }

    fn add<T: Typed>(
        &mut self,
        text: String,
        expr: Expr<'a, T>,
        value: impl Fn(usize) -> T,
    ) -> Node<'a, T> {
        let values = Vec::from_iter((0..self.inputs.case.len).map(value));
        if !self.floats.contains(FpConfig::DENORM) {
            for (is_sure, value) in self.is_sure.iter_mut().zip(&values) {
                *is_sure &= u8::from(!value.is_subnormal_f32());
            }
        }
        let number = self.words.len();
        let text = format!("#{number}: {} = {text}", type_name::<T>());
        let words = values.iter().map(|it| it.word(MIX)).collect();
        self.words.push((text, T::words(&expr, &self.mix), words));
        let node = Node {
            expr,
            values,
            number,
        };
        T::of(&mut self.nodes).push(node.clone());
        self.latest = T::INDEX;
        node
    }

    fn column<T: Typed>(&mut self, n: usize) -> Node<'a, T> {
        let (inputs, values) = (self.inputs, self.inputs.column::<T>(n));
        self.add(format!("column {n}"), inputs.view(n).expr(), |i| values[i])
    }

    /// Adds nothing if the device may round the operation as it likes.
    fn apply<T: Typed>(&mut self, operation: &Operation<T>, operands: [&Node<'a, T>; 3]) {
        let is_exact = (self.floats).contains(FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT);
        if T::INDEX == f32::INDEX && !is_exact && ["a / b", "a.sqrt()"].contains(&operation.text) {
            return;
        }
        let text = format!("{} of {:?}", operation.text, operands.map(|it| it.number));
        let expr = (operation.build)(&operands.map(|it| it.expr.clone()));
        self.add(text, expr, |i| {
            (operation.plain)(operands.map(|it| it.values[i]))
        });
    }

    fn cast<T: Typed + AsPrimitive<U>, U: Typed>(&mut self, from: &Node<'a, T>) {
        let text = format!("cast of #{}", from.number);
        self.add::<U>(text, from.expr.cast(), |i| from.values[i].as_());
    }

    /// Returns a recent node of this type, or a new leaf.
    fn operand<T: Typed>(&mut self) -> Node<'a, T> {
        let (known, back) = (T::of(&mut self.nodes), self.random.usize(..5));
        if let Some(node) = known.iter().rev().take(4).nth(back) {
            return node.clone();
        }
        let value = T::interesting(self.random.u64(..));
        match self.random.usize(..5) {
            n @ ..SORTED => self.column(n),
            SORTED => self.add(format!("{value:?}"), constant(value), |_| value),
            _ => {
                let scalar = Scalar::new(self.queue, value).unwrap().into_operand();
                self.add(format!("scalar {value:?}"), scalar, |_| value)
            }
        }
    }

    fn grow(&mut self, tables: &'a Tables<'a>) {
        let (len, seed) = (self.inputs.case.len, self.random.u64(..));
        match self.random.usize(..24) {
            0 => drop(self.add("index".into(), index(), |i| i as u64)),
            1 => drop(self.add("random".into(), random::bits(seed, len), |i| {
                plain_bits(seed, i)
            })),
            2 => {
                let (at, fallback) = (self.operand::<i16>(), self.operand::<i32>());
                let expr = lookup(&tables.looked_up, &at.expr, &fallback.expr);
                let table = self.inputs.column::<i32>(0);
                self.add(format!("lookup of #{}", at.number), expr, |i| {
                    let found = usize::try_from(at.values[i]).ok();
                    *(found.and_then(|at| table.get(at))).unwrap_or(&fallback.values[i])
                });
            }
            3 => {
                // A column, since the sign of a computed NaN decides its place.
                let (needle, table) = (self.column::<f32>(0), self.inputs.column::<f32>(SORTED));
                let expr = upper_bound(&tables.searched, &needle.expr);
                self.add("search".into(), expr, |i| {
                    table.partition_point(|it| it.order(&needle.values[i]).is_le()) as u64
                });
            }
            4..12 => {
                let to = self.random.usize(..self.inputs.columns.len());
                with_type!(self.latest, T => {
                    let from = T::of(&mut self.nodes).last().unwrap().clone();
                    with_type!(to, U => self.cast::<T, U>(&from))
                });
            }
            _ => with_type!(self.latest, T => {
                let operation = self.random.choice(T::operations()).unwrap();
                let operands = array::from_fn(|_| self.operand::<T>());
                self.apply(&operation, operands.each_ref());
            }),
        }
    }

    /// Gives the hash to one of the algorithms, and names the first wrong node if that goes wrong.
    fn check(&self, algorithm: usize) {
        let (queue, case) = (self.queue, self.inputs.case);
        let sure = Buffer::from_slice(queue, &self.is_sure).unwrap();
        let (mut hash, mut hashes) = (self.mix.clone(), vec![MIX; case.len]);
        for (_, expr, words) in &self.words {
            hash = hash * &self.mix + expr;
            for (hash, word) in hashes.iter_mut().zip(words) {
                *hash = hash.wrapping_mul(MIX).wrapping_add(*word);
            }
        }
        let masked = |(word, &is_sure): (&u64, &u8)| word * u64::from(is_sure);
        let mask = |words: &[u64]| Vec::from_iter(words.iter().zip(&self.is_sure).map(masked));
        let sure = sure.expr().cast::<u64>();
        if agrees(queue, algorithm, hash * &sure, &mask(&hashes)) {
            return;
        }
        let mut listing = String::new();
        for (text, expr, words) in &self.words {
            let (found, words) = (stored(queue, expr * &sure, case.len), mask(words));
            listing += &format!("{text}\n");
            if let Some(i) = (0..case.len).find(|&i| found[i] != words[i]) {
                let all = Vec::from_iter(self.words.iter().map(|it| it.2[i]));
                let (found, right) = (found[i], words[i]);
                panic!("{listing}is {found:#x}, not {right:#x}, at {i} of {case:?}: {all:x?}");
            }
        }
        panic!("{listing}is right node by node, and not in algorithm {algorithm}, for {case:?}");
    }
}

fn stored(queue: &Queue, expr: Expr<'_, u64>, len: usize) -> Vec<u64> {
    let mut to = Buffer::zeroed(queue, len).unwrap();
    assign(queue, &mut to, expr).unwrap();
    queue.read_to_vec(&to).unwrap()
}

fn agrees(queue: &Queue, algorithm: usize, expr: Expr<'_, u64>, values: &[u64]) -> bool {
    let (mut to, all) = (Buffer::from_slice(queue, values).unwrap(), values.iter());
    match algorithm % 5 {
        0 => stored(queue, expr, values.len()) == values,
        1 => sum(queue, expr).unwrap() == all.fold(0, |sum, it| it.wrapping_add(sum)),
        2 => {
            let kept = filter(queue, &to, expr.eq(&to)).unwrap();
            queue.read_to_vec(&kept).unwrap() == values
        }
        3 => {
            segmented_inclusive_scan(queue, &mut to, &expr, (&expr >> 58).eq(0)).unwrap();
            let sums = all.scan(0, |sum, &it| {
                *sum = it.wrapping_add(if it >> 58 == 0 { 0 } else { *sum });
                Some(*sum)
            });
            queue.read_to_vec(&to).unwrap() == Vec::from_iter(sums)
        }
        _ => {
            let counts = histogram(queue, expr % 251, 251).unwrap();
            let mut expected = [0; 251];
            all.for_each(|it| expected[(it % 251) as usize] += 1);
            queue.read_to_vec(&counts).unwrap() == expected
        }
    }
}

/// Oclgrind interprets kernels, and the longer one spans several tiles of any shape.
fn longest() -> usize {
    match runtime() {
        Runtime::Oclgrind => 300,
        _ => 20_000,
    }
}

#[test]
fn each_operation_and_cast_of_each_type_is_rusts() {
    for_each_shape(|queue| {
        let case = Case {
            len: longest() / 2,
            offset: 0,
            seed: 1,
        };
        let inputs = Inputs::new(queue, case);
        for from in 0..inputs.columns.len() {
            let mut tree = Tree::new(queue, &inputs);
            with_type!(from, T => {
                let operands = array::from_fn(|n| tree.column::<T>(n));
                for operation in T::operations() {
                    tree.apply(&operation, operands.each_ref());
                }
                // Together they are over the limit on operations.
                if from >= f32::INDEX {
                    tree.check(0);
                    tree.words.clear();
                }
                for to in 0..inputs.columns.len() {
                    with_type!(to, U => tree.cast::<T, U>(&operands[0]));
                }
            });
            tree.check(0);
        }
    });
}

#[test]
fn random_trees_match_plain_rust_in_each_algorithm() {
    for_each_shape(|queue| {
        let mut config = proptest_config(if runtime() == Runtime::Nvidia { 10 } else { 5 });
        // Another seed gives another tree, not a smaller one.
        config.max_shrink_iters = 0;
        let (cases, algorithm) = ((1..longest(), 0..4usize, any::<u64>()), Cell::new(0));
        let outcome = TestRunner::new(config).run(&cases, |(len, offset, seed)| {
            let inputs = Inputs::new(queue, Case { len, offset, seed });
            let tables = Tables {
                looked_up: inputs.view(0),
                searched: inputs.view(SORTED),
            };
            let mut tree = Tree::new(queue, &inputs);
            with_type!(seed as usize % inputs.columns.len(), T => drop(tree.column::<T>(0)));
            while tree.words.len() < 22 {
                tree.grow(&tables);
            }
            tree.check(algorithm.replace(algorithm.get() + 1));
            Ok(())
        });
        outcome.unwrap();
    });
}
