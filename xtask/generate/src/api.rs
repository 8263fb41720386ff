//! The types, constants and entry points of the headers, as the writers need them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use quote::ToTokens;
use regex::Regex;
use syn::{FnArg, ForeignItem, Item, ReturnType};

use crate::constants::{self, Constant};
use crate::headers::Headers;
use crate::layouts::{self, Fact};
use crate::translate::{GENERIC, translate};

pub(crate) struct Api {
    /// Every type but the vectors.
    pub(crate) types: Vec<Item>,
    pub(crate) vectors: Vec<Vector>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) functions: Vec<Function>,
    pub(crate) layouts: Vec<Fact>,
}

pub(crate) struct Vector {
    pub(crate) scalar: String,
    pub(crate) lanes: usize,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) params: Vec<Param>,
    pub(crate) returns: Option<String>,
    /// `None` for the entry points of cl.h.
    pub(crate) extension: Option<String>,
}

pub(crate) struct Param {
    pub(crate) name: String,
    pub(crate) ty: String,
}

impl Api {
    pub(crate) fn read(headers: &Headers, work: &Path) -> Result<Self> {
        let mut owners = owners(headers)?;
        let vector = Regex::new(
            r"^(cl_(?:u?char|u?short|u?int|u?long|half|float|double))(2|4|8|16)(__bindgen.*)?$",
        )?;
        let (mut types, mut vectors, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        for item in translate(headers, GENERIC, "", work)? {
            if let Item::ForeignMod(block) = &item {
                for item in &block.items {
                    functions.push(Function::new(item, &mut owners)?);
                }
            } else if let Some(parts) = vector.captures(&type_name(&item)) {
                if matches!(item, Item::Union(_)) && parts.get(3).is_none() {
                    let (scalar, lanes) = (parts[1].to_owned(), parts[2].parse()?);
                    vectors.push(Vector { scalar, lanes });
                }
            } else {
                types.push(item);
            }
        }
        if let Some(name) = owners.keys().next() {
            bail!("the headers declare {name}, but bindgen gave no signature for it");
        }
        flatten_unions(&mut types);
        let names: Vec<_> = types.iter().map(type_name).collect();
        Ok(Self {
            constants: constants::read(headers, &names, work)?,
            layouts: layouts::read(headers, &types, &vectors, work)?,
            types,
            vectors,
            functions,
        })
    }
}

impl Function {
    fn new(item: &ForeignItem, owners: &mut HashMap<String, Option<String>>) -> Result<Self> {
        let ForeignItem::Fn(function) = item else {
            bail!("`{}` is not a function", text(item));
        };
        let name = function.sig.ident.to_string();
        let params = function.sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(param) => Some(Param {
                name: text(&param.pat).replace("sharedHandle", "shared_handle"),
                ty: text(&param.ty),
            }),
            FnArg::Receiver(_) => None,
        });
        Ok(Self {
            params: params.collect(),
            returns: match &function.sig.output {
                ReturnType::Default => None,
                ReturnType::Type(_, ty) => Some(text(ty)),
            },
            extension: owners
                .remove(&name)
                .with_context(|| format!("cannot find where {name} is declared"))?,
            name,
        })
    }

    /// The address of the specification's page on this function, or on its extension.
    pub(crate) fn specification(&self) -> String {
        const REGISTRY: &str = "https://registry.khronos.org/OpenCL";
        match &self.extension {
            Some(extension) if !extension.starts_with("cl_khr_") => {
                format!("{REGISTRY}/#otherextspecs")
            }
            _ => format!(
                "{REGISTRY}/specs/unified/html/OpenCL_API.html#{}",
                self.name
            ),
        }
    }
}

/// Maps each declared function to the extension whose `#define cl_… 1` last came before it.
fn owners(headers: &Headers) -> Result<HashMap<String, Option<String>>> {
    let pattern = Regex::new(
        r"(?m)^#define\s+(cl_\w+)\s+1\b|^\s*extern\s[^;(){}]*CL_API_CALL\s+(cl\w+)\s*\(",
    )?;
    let mut owners = HashMap::new();
    for header in &headers.0 {
        let mut extension = None;
        for found in pattern.captures_iter(&header.text) {
            if let Some(marker) = found.get(1) {
                extension = Some(marker.as_str().to_owned());
            } else {
                owners.insert(found[2].to_owned(), extension.clone());
            }
        }
    }
    Ok(owners)
}

/// Replaces each union that only gives one type several names with a field of its newest name.
fn flatten_unions(types: &mut Vec<Item>) {
    let mut flat = HashMap::new();
    for item in types.iter() {
        if let Item::Union(union) = item
            && let fields = &union.fields.named
            && let Some(last) = fields.last()
            && fields.iter().all(|field| text(&field.ty) == text(&last.ty))
        {
            flat.insert(union.ident.to_string(), last.clone());
        }
    }
    types.retain(|item| !flat.contains_key(&type_name(item)));
    for item in types {
        if let Item::Struct(item) = item {
            for field in &mut item.fields {
                if let Some(replacement) = flat.get(&text(&field.ty)) {
                    *field = replacement.clone();
                }
            }
        }
    }
}

/// The type that an item declares, or implements a trait for.
fn type_name(item: &Item) -> String {
    match item {
        Item::Type(item) => item.ident.to_string(),
        Item::Struct(item) => item.ident.to_string(),
        Item::Union(item) => item.ident.to_string(),
        Item::Impl(item) => text(&item.self_ty),
        _ => String::new(),
    }
}

/// Source text, with pointers spelled `*const T` and `*mut T`.
pub(crate) fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace("* ", "*")
}
