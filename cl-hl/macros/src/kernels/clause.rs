//! The expressions after `over`, `where` and `=`.
//!
//! A length that wrapped round would pass its check, so their arithmetic and casts are rewritten
//! into calls that fail. Only operators need recognising for that, which spares every build `syn`'s
//! full grammar.

use std::{fmt, ops::Range};

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{
    Error, Result,
    parse::{Parse, ParseStream},
};

const COMPARISONS: &[&str] = &["==", "!=", "<=", ">=", "<", ">"];
/// Binary operators, from the loosest to the tightest.
const LEVELS: &[&[&str]] = &[
    &[",", ";"],
    &["..=", ".."],
    &["||"],
    &["&&"],
    COMPARISONS,
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["as"],
];
const CHECKED: [(&str, &str); 7] = [
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "div"),
    ("%", "rem"),
    ("<<", "shl"),
    (">>", "shr"),
];
const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

pub(super) fn is_integer(of: &impl fmt::Display) -> bool {
    INTEGERS.contains(&&*of.to_string())
}

#[derive(Clone)]
pub(super) struct Clause(Vec<TokenTree>);

/// A binary operator outside any brackets.
struct Operator {
    text: &'static str,
    level: usize,
    tokens: Range<usize>,
}

/// What rewritten code refers to.
pub(super) struct Scope<'a> {
    /// The module of `cl_hl` that has the functions.
    pub(super) support: &'a TokenStream,
    pub(super) kernel: &'a str,
}

/// Takes the tokens before the next `,`, `;` or `where`.
impl Parse for Clause {
    fn parse(input: ParseStream) -> Result<Self> {
        let rest = input.fork().parse::<TokenStream>()?.into_iter();
        let rest = Self(rest.take_while(|it| !is_word(it, "where")).collect());
        let end = rest.operators().into_iter().find(|it| it.level == 0);
        match end.map_or(rest.0.len(), |it| it.tokens.start) {
            0 => Err(input.error("expected an expression")),
            len => (0..len)
                .map(|_| input.parse())
                .collect::<Result<_>>()
                .map(Self),
        }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The compiler breaks long lines, and has lost the source's spacing.
        let text = TokenStream::from_iter(self.0.clone()).to_string();
        f.write_str(
            &text
                .replace('\n', " ")
                .replace("! ", "!")
                .replace(" :: ", "::"),
        )
    }
}

impl Clause {
    pub(super) fn span(&self) -> Span {
        self.0.first().map_or_else(Span::call_site, TokenTree::span)
    }

    pub(super) fn is_literal(&self) -> bool {
        match &self.0[..] {
            [TokenTree::Group(it)] if it.delimiter() == Delimiter::None => {
                Self::inside(it).is_literal()
            }
            tokens => matches!(tokens, [TokenTree::Literal(_)]),
        }
    }

    /// Whether it names this variable. A field or a method of that name does not count.
    pub(super) fn mentions(&self, variable: &Ident) -> bool {
        self.0.iter().enumerate().any(|(at, token)| match token {
            TokenTree::Group(group) => Self::inside(group).mentions(variable),
            TokenTree::Ident(ident) => {
                let before = |text: &str| at >= text.len() && self.has(at - text.len(), text);
                ident == variable && (!before(".") || before(".."))
            }
            _ => false,
        })
    }

    /// Splits `a && b`, so that an error can name the part that failed.
    pub(super) fn conjuncts(self) -> Vec<Self> {
        match self.loosest().filter(|it| it.text == "&&") {
            Some(and) => self
                .sides(&and)
                .into_iter()
                .flat_map(Self::conjuncts)
                .collect(),
            None => vec![self],
        }
    }

    /// Returns its two sides and its operator, if it is a comparison.
    pub(super) fn comparison(&self) -> Option<([Self; 2], &[TokenTree])> {
        let operator = self.loosest().filter(|it| COMPARISONS.contains(&it.text))?;
        Some((self.sides(&operator), &self.0[operator.tokens]))
    }

    /// Returns the expression, changed to return an error where a number would not fit its type.
    pub(super) fn checked(&self, scope: &Scope) -> Result<TokenStream> {
        if self.has(0, "|") || self.0.first().is_some_and(|it| is_word(it, "move")) {
            return Err(unsupported(self.span()));
        }
        let Some(operator) = self.loosest() else {
            return self.checked_operand(scope);
        };
        let ([left, right], Scope { support, kernel }) = (self.sides(&operator), scope);
        let (left, text) = (left.checked(scope)?, self.to_string());
        let tokens = &self.0[operator.tokens];
        let span = tokens[0].span();
        if operator.text == "as" {
            let to = &right.0;
            return Ok(
                quote_spanned!(span=> #support::convert::<#(#to)*, _>(#kernel, #text, #left)?),
            );
        }
        let right = match operator.text {
            ";" => right.0.into_iter().collect(),
            _ => right.checked(scope)?,
        };
        Ok(match CHECKED.iter().find(|it| it.0 == operator.text) {
            Some((_, function)) => {
                let function = Ident::new(function, span);
                quote_spanned!(span=>
                    #support::compute(#kernel, #text, #left, #right, #support::Number::#function)?)
            }
            None => quote!(#left #(#tokens)* #right),
        })
    }

    /// As [`checked`](Self::checked), with no binary operator outside brackets.
    fn checked_operand(&self, scope: &Scope) -> Result<TokenStream> {
        let (Scope { support, kernel }, text) = (scope, self.to_string());
        match &self.0[..] {
            // The compiler checks a negative literal, whose digits alone may not fit its type.
            [first, rest @ ..] if self.has(0, "-") && !Self(rest.to_vec()).is_literal() => {
                let rest = Self(rest.to_vec()).checked(scope)?;
                Ok(quote_spanned!(first.span()=> #support::negate(#kernel, #text, #rest)?))
            }
            [first, rest @ ..] if ["!", "&", "*"].iter().any(|it| self.has(0, it)) => {
                let rest = Self(rest.to_vec()).checked(scope)?;
                Ok(quote!(#first #rest))
            }
            _ => (0..self.0.len())
                .map(|at| self.checked_token(at, scope))
                .collect(),
        }
    }

    fn checked_token(&self, at: usize, scope: &Scope) -> Result<TokenTree> {
        let is_macro_call =
            at > 1 && self.has(at - 1, "!") && matches!(self.0[at - 2], TokenTree::Ident(_));
        match &self.0[at] {
            TokenTree::Group(group) if !is_macro_call => {
                if group.delimiter() == Delimiter::Brace {
                    return Err(unsupported(group.span()));
                }
                let mut checked =
                    Group::new(group.delimiter(), Self::inside(group).checked(scope)?);
                checked.set_span(group.span());
                // The compiler ignores invisible brackets that a procedural macro has made.
                Ok(match group.delimiter() {
                    Delimiter::None => Group::new(Delimiter::Parenthesis, checked.stream()).into(),
                    _ => checked.into(),
                })
            }
            other => Ok(other.clone()),
        }
    }

    fn inside(group: &Group) -> Self {
        Self(group.stream().into_iter().collect())
    }

    fn sides(&self, operator: &Operator) -> [Self; 2] {
        let Range { start, end } = operator.tokens;
        [&self.0[..start], &self.0[end..]].map(|it| Self(it.to_vec()))
    }

    /// Returns the operator that is applied last.
    fn loosest(&self) -> Option<Operator> {
        self.operators().into_iter().rev().min_by_key(|it| it.level)
    }

    fn operators(&self) -> Vec<Operator> {
        let (mut found, mut at, mut follows_operand) = (Vec::new(), 0, false);
        while let Some(token) = self.0.get(at) {
            let operator = self
                .operator_at(at)
                .filter(|it| follows_operand || it.level < 2);
            if let Some(operator) = operator {
                (at, follows_operand) = (operator.tokens.end, false);
                found.push(operator);
            } else if self.has(at, "<") {
                (at, follows_operand) = (self.after_generics(at), true);
            } else {
                follows_operand = !matches!(token, TokenTree::Punct(_)) || self.has(at, "?");
                at += 1;
            }
        }
        found
    }

    /// Returns the longest operator that starts here.
    fn operator_at(&self, at: usize) -> Option<Operator> {
        let levels = LEVELS.iter().enumerate();
        let all = levels.flat_map(|(level, texts)| texts.iter().map(move |text| (level, *text)));
        let here = all.filter(|(_, text)| is_word(&self.0[at], text) || self.has(at, text));
        let (level, text) = here.max_by_key(|(_, text)| text.len())?;
        let tokens = at..at + if text == "as" { 1 } else { text.len() };
        Some(Operator {
            text,
            level,
            tokens,
        })
    }

    /// Returns the place after the `>` that closes the `<` at `start`.
    fn after_generics(&self, start: usize) -> usize {
        let mut depth = 0;
        let end = (start..self.0.len()).find(|&at| {
            depth += i32::from(self.has(at, "<")) - i32::from(self.has(at, ">"));
            depth == 0
        });
        end.map_or(self.0.len(), |at| at + 1)
    }

    /// Whether this punctuation starts at `at`.
    fn has(&self, at: usize, text: &str) -> bool {
        text.char_indices()
            .all(|(step, letter)| match self.0.get(at + step) {
                Some(TokenTree::Punct(it)) => {
                    it.as_char() == letter
                        && (step + 1 == text.len() || it.spacing() == Spacing::Joint)
                }
                _ => false,
            })
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn unsupported(span: Span) -> Error {
    let reason = "a declaration's expressions have no braces or closures; call a function instead";
    Error::new(span, reason)
}
