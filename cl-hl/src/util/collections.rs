//! Containers, and sorting.
//!
//! Each type that is sorted by the standard library, or kept in a `BTreeMap`, adds about 1% to a
//! clean build of this crate. These do the same jobs with little code for each type.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap, HashSet},
    hash::{BuildHasherDefault, DefaultHasher},
    mem,
};

pub(crate) type Map<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;
pub(crate) type Set<T> = HashSet<T, BuildHasherDefault<DefaultHasher>>;

/// Makes a [`Map`] in a constant.
pub(crate) const fn empty_map<K, V>() -> Map<K, V> {
    Map::with_hasher(BuildHasherDefault::new())
}

/// Sorts, keeping the order of equal items.
pub(crate) fn sort_by<T>(items: &mut [T], compare: fn(&T, &T) -> Ordering) {
    let sources = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    permute(sources, &mut |a, b| items.swap(a, b));
}

fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..len);
    indices.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    indices
}

/// Brings to each place the item that `sources` names for it, a cycle at a time.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        while let source = mem::replace(&mut sources[place], place)
            && source != start
        {
            swap(place, source);
            place = source;
        }
    }
}

/// Ranges of host memory, each in a group within which none overlap.
pub(crate) struct Addresses(BTreeMap<(usize, usize), usize>);

impl Addresses {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn add(&mut self, group: usize, start: usize, len: usize) {
        self.0.insert((group, start), len);
    }

    pub(crate) fn remove(&mut self, group: usize, start: usize) {
        self.0.remove(&(group, start));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, group: usize, address: usize) -> bool {
        let nearest = self.0.range((group, 0)..=(group, address)).next_back();
        nearest.is_some_and(|(&(_, start), &len)| address - start < len)
    }
}

/// Paces the search of a growing list for items that are done, so that each is looked at a few
/// times at most.
#[derive(Default)]
pub(crate) struct Sweeps {
    /// How many items the last search left.
    left: usize,
}

impl Sweeps {
    /// Removes the items that are done, if the list has doubled since the last search.
    pub(crate) fn take<T>(&mut self, list: &mut Vec<T>, is_done: impl Fn(&T) -> bool) -> Vec<T> {
        if list.len() < 2 * self.left.max(1) {
            return Vec::new();
        }
        let done = list.extract_if(.., |item| is_done(item)).collect();
        self.left = list.len();
        done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_is_sorted_as_by_the_standard_library() {
        for len in 0..=6 {
            for digits in 0..4usize.pow(len) {
                let mut items = Vec::from_iter((0..len).map(|at| (digits >> (2 * at) & 3, at)));
                let mut expected = items.clone();
                expected.sort_by_key(|it| it.0);
                sort_by(&mut items, |a, b| a.0.cmp(&b.0));
                assert_eq!(items, expected);
            }
        }
    }

    #[test]
    fn an_address_is_found_only_within_a_range_of_its_group() {
        let mut addresses = Addresses::new();
        addresses.add(1, 10, 5);
        addresses.add(2, 12, 100);
        let found = Vec::from_iter((0..200).filter(|&it| addresses.contains(1, it)));
        assert_eq!(found, [10, 11, 12, 13, 14]);
        assert!(!addresses.contains(2, 11) && !addresses.contains(3, 12));
    }
}
