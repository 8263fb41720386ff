//! What a program's compiler has said about its aliases, enums and structs.
//!
//! A question is a type's name, such as `real` or `struct Body`, or a path into one, such as
//! `Body.trail[0].x`.

use std::sync::Mutex;

use super::{
    built_in::BuiltIn,
    cl_type::{Description, Form},
    element::derived,
};
use crate::util::{Map, lock, sort_by};

/// The sort of type that a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    BuiltIn(BuiltIn),
    Enum,
    Sampler,
    Queue,
    /// A struct, a union, an array or a pointer.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The place is a type's alignment, or a member's offset from the start of the outermost struct.
    /// The size of `void` is 0.
    Known { class: Class, size: u64, place: u64 },
    /// The compiler knows no such type or member, or the type is incomplete.
    Absent,
    /// The compiler did not say, or the devices' compilers disagree.
    Unknown,
}

pub(crate) type Answers = Map<String, Answer>;

/// The source of a program, with the means to compile it again.
pub(crate) trait Compiler: Send + Sync {
    /// Returns an answer for each question.
    fn ask(&self, questions: &[String]) -> Vec<Answer>;

    /// Whether the source has each of these identifiers.
    fn mentions(&self, words: &[&str]) -> bool;
}

/// The answers so far, shared by a program's kernels.
#[derive(Default)]
pub(crate) struct Types {
    answers: Mutex<Answers>,
    compiler: Option<Box<dyn Compiler>>,
}

impl Types {
    pub(crate) fn new(answers: Answers, compiler: Option<Box<dyn Compiler>>) -> Self {
        let answers = Mutex::new(answers);
        Self { answers, compiler }
    }

    pub(crate) fn answers(&self) -> Answers {
        lock(&self.answers).clone()
    }

    /// Whether it would take the compiler to answer this.
    pub(crate) fn lacks(&self, question: &str) -> bool {
        self.compiler.is_some() && !lock(&self.answers).contains_key(question)
    }

    pub(super) fn get(&self, question: &str) -> Answer {
        let answer = lock(&self.answers).get(question).copied();
        answer.unwrap_or(Answer::Unknown)
    }

    /// Asks, in one pass, whichever of `questions` have not been asked.
    ///
    /// With a type go the fields of a Rust struct of a like name, which a launch is likely to need.
    pub(crate) fn learn(&self, mut questions: Vec<String>) {
        let Some(compiler) = &self.compiler else {
            return;
        };
        // Held throughout, so that threads which have the same questions share one pass.
        let mut answers = lock(&self.answers);
        questions.retain(|it| !answers.contains_key(it));
        sort_by(&mut questions, Ord::cmp);
        questions.dedup();
        for asked in questions.clone() {
            for description in derived().map(|it| it.description) {
                if let Form::Struct { name, .. } = description.form
                    && stem(name) == stem(&asked)
                {
                    let paths: Vec<_> = members(&asked, description).map(|it| it.path).collect();
                    if compiler.mentions(&Vec::from_iter(paths.iter().flat_map(|it| words(it)))) {
                        questions.extend(paths);
                    }
                }
            }
        }
        if !questions.is_empty() {
            let learnt = compiler.ask(&questions);
            answers.extend(questions.into_iter().zip(learnt));
        }
    }
}

/// Gives the same for `RigidBody`, `rigid_body_t` and `struct rigid_body`.
fn stem(name: &str) -> String {
    let bare = name.trim_start_matches("struct ").trim_end_matches("_t");
    bare.replace('_', "").to_lowercase()
}

/// Returns the identifiers in a question.
pub(super) fn words(question: &str) -> impl Iterator<Item = &str> {
    let parts = question.split([' ', '.', '[', ']']);
    parts.filter(|it| it.starts_with(|first: char| !first.is_ascii_digit()))
}

/// A field of a Rust struct at any depth, or the first element of one that is an array.
pub(super) struct Member {
    /// The question about its counterpart.
    pub(super) path: String,
    pub(super) offset: usize,
    pub(super) of: &'static Description,
}

/// Lists what must agree for `description` to match the source's type `name`, outermost first.
pub(super) fn members(
    name: &str,
    description: &'static Description,
) -> impl Iterator<Item = Member> {
    fn inside(outer: &Member) -> Vec<Member> {
        let member = |step: &str, offset, of: &'static Description| Member {
            path: format!("{}{step}", outer.path),
            offset: outer.offset + offset,
            of: of.resolved(),
        };
        match outer.of.form {
            Form::Array(element, _) => vec![member("[0]", 0, element)],
            Form::Struct { fields, .. } => (fields.iter().filter(|it| !it.is_padding))
                .map(|field| member(&format!(".{}", field.name), field.offset, field.of))
                .collect(),
            _ => Vec::new(),
        }
    }
    let (path, offset, of) = (name.to_owned(), 0, description);
    let mut pending = inside(&Member { path, offset, of });
    pending.reverse();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(inside(&next).into_iter().rev());
        Some(next)
    })
}

impl Class {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let others = [Self::Other, Self::Enum, Self::Sampler, Self::Queue];
        others.into_iter().chain(BuiltIn::all().map(Self::BuiltIn))
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::BuiltIn(built_in) => built_in.to_string(),
            Self::Enum => "enum".to_owned(),
            Self::Sampler => "sampler_t".to_owned(),
            Self::Queue => "queue_t".to_owned(),
            Self::Other => "other".to_owned(),
        }
    }
}

impl Answer {
    /// Returns its class's name, size and place, as a saved program holds them.
    pub(crate) fn to_parts(self) -> (String, u64, u64) {
        match self {
            Self::Known { class, size, place } => (class.name(), size, place),
            Self::Absent => ("absent".to_owned(), 0, 0),
            Self::Unknown => ("unknown".to_owned(), 0, 0),
        }
    }

    pub(crate) fn from_parts(name: &str, size: u64, place: u64) -> Self {
        match Class::all().find(|class| class.name() == name) {
            Some(class) => Self::Known { class, size, place },
            None if name == "absent" => Self::Absent,
            None => Self::Unknown,
        }
    }
}
