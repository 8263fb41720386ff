//! Asks the driver's compiler about a program's types, by compiling its source again.

use std::sync::Arc;

use super::{
    compilation::{Compilation, Pass},
    driver::log_of,
    kernels,
    options::ARGUMENT_INFO,
};
use crate::{
    Result,
    signature::{Answer, Compiler, Probe},
};

/// The objects of a program, each of which has names of its own.
struct Sources(Vec<Arc<Compilation>>);

pub(super) fn compiler(sources: &[Arc<Compilation>]) -> Option<Box<dyn Compiler>> {
    (!sources.is_empty()).then(|| Box::new(Sources(sources.to_vec())) as _)
}

impl Compiler for Sources {
    fn ask(&self, questions: &[String]) -> Vec<Answer> {
        if let [only] = &self.0[..] {
            return only.ask(questions);
        }
        let mut said = vec![Vec::new(); questions.len()];
        for object in &self.0 {
            let words = object.source.words();
            let is_its = |it: &str| {
                Probe::words(it)
                    .iter()
                    .all(|word| words.contains(word.as_bytes()))
            };
            let own = questions
                .iter()
                .cloned()
                .zip(0..)
                .filter(|(it, _)| is_its(it));
            let (own, indices): (Vec<_>, Vec<usize>) = own.unzip();
            for (answer, index) in object.ask(&own).into_iter().zip(indices) {
                said[index].extend(Some(answer).filter(|it| *it != Answer::Absent));
            }
        }
        let agreed = |said: Vec<Answer>| match said[..] {
            [] => Answer::Absent,
            [first, ..] if said.iter().all(|it| *it == first) => first,
            _ => Answer::Unknown,
        };
        said.into_iter().map(agreed).collect()
    }

    fn mentions(&self, wanted: &[&str]) -> bool {
        self.0.iter().any(|object| {
            let words = object.source.words();
            wanted.iter().all(|word| words.contains(word.as_bytes()))
        })
    }
}

impl Compilation {
    fn ask(&self, questions: &[String]) -> Vec<Answer> {
        let probe = Probe::new(questions);
        if questions.is_empty() || !self.is_current() {
            return vec![Answer::Unknown; questions.len()];
        }
        // Errors tell each question's fate, but some compilers count them on stderr, so they come
        // second.
        let answers = self.ask_by_kernels(&probe).unwrap_or_else(|_| {
            let failed = self.run_probe(probe.as_errors()).err();
            probe.read_log(failed.as_ref().map_or("", log_of))
        });
        if let Some(entry) = self.entry.get() {
            entry.amend(questions.iter().cloned().zip(answers.iter().copied()));
        }
        answers
    }

    fn ask_by_kernels(&self, probe: &Probe) -> Result<Vec<Answer>> {
        let program = self.run_probe(probe.as_kernels())?;
        let mut type_names = Vec::new();
        for name in probe.kernels() {
            let Ok(signature) = kernels::read(&program, &name) else {
                break;
            };
            type_names.extend(
                signature
                    .parameters
                    .into_iter()
                    .flatten()
                    .map(|it| it.type_name),
            );
        }
        Ok(probe.read_parameters(&type_names))
    }

    fn run_probe(&self, [before, after]: [String; 2]) -> Result<super::driver::Handle> {
        let (before, after, options) = (&*before, &*after, ARGUMENT_INFO);
        Ok(self
            .run(Pass {
                before,
                after,
                options,
                links: true,
            })?
            .0)
    }
}
