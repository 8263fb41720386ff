//! A Rust type's layout as a constant, and the compile errors for one that OpenCL C cannot have.

use crate::signature::built_in::BuiltIn;

/// A type as OpenCL C sees it.
pub struct Description {
    pub(in crate::signature) size: usize,
    /// In a kernel, where it may be more than in Rust.
    pub(super) align: usize,
    pub(in crate::signature) form: Form,
}

#[derive(Clone, Copy)]
pub(in crate::signature) enum Form {
    BuiltIn(BuiltIn),
    Pointer,
    Array(&'static Description, usize),
    /// A wrapper around one field, which is a `typedef` with this name.
    Alias(&'static str, &'static Description),
    Struct {
        name: &'static str,
        fields: &'static [Field],
        packed: bool,
    },
}

/// One field of a struct.
pub struct Field {
    /// Its name in OpenCL C.
    pub name: &'static str,
    /// Its offset in Rust.
    pub offset: usize,
    /// Its type.
    pub of: &'static Description,
    /// Whether it only fills a gap, so that the source's struct need not have it.
    pub is_padding: bool,
}

impl Description {
    pub(super) const POINTER: Self = Self::aligned_to_size::<usize>(Form::Pointer);

    const fn aligned_to_size<T>(form: Form) -> Self {
        let (size, align) = (size_of::<T>(), size_of::<T>());
        Self { size, align, form }
    }

    pub(super) const fn built_in<T>(scalar: &'static str, lanes: usize) -> Self {
        Self::aligned_to_size::<T>(Form::BuiltIn(BuiltIn { scalar, lanes }))
    }

    pub(super) const fn vector<T>(&self, lanes: usize) -> Self {
        match self.form {
            Form::BuiltIn(BuiltIn { scalar, .. }) => Self::built_in::<T>(scalar, lanes),
            _ => panic!("only a scalar has lanes"),
        }
    }

    pub(super) const fn array(element: &'static Self, len: usize) -> Self {
        Self {
            size: element.size * len,
            align: element.align,
            form: Form::Array(element, len),
        }
    }

    /// Describes `T`, which wraps one field.
    pub const fn alias<T>(name: &'static str, inner: &'static Self) -> Self {
        if size_of::<T>() != inner.size {
            Message::new(name)
                .text("is larger than its one field")
                .fail();
        }
        let form = Form::Alias(name, inner);
        Self { form, ..*inner }
    }

    /// Describes the struct `T`, and fails the compilation unless OpenCL C can lay it out alike.
    pub const fn of_struct<T>(name: &'static str, fields: &'static [Field], packed: bool) -> Self {
        let (mut end, mut align, mut index) = (0usize, align_of::<T>(), 0);
        while index < fields.len() {
            let field = &fields[index];
            let needed = if packed { 1 } else { field.of.align };
            let start = field.offset.next_multiple_of(needed);
            if start != end {
                Message::padding(name, start - end, "before", field).fail();
            }
            if field.of.size == 0 && !field.is_padding {
                let message = Message::new(name)
                    .text("has the empty field `")
                    .text(field.name);
                message.text("`, which OpenCL C cannot declare").fail();
            }
            end += field.of.size;
            align = if needed > align { needed } else { align };
            index += 1;
        }
        let size = size_of::<T>().next_multiple_of(align);
        if let (true, [.., last]) = (size != end, fields) {
            Message::padding(name, size - end, "after", last).fail();
        }
        let form = Form::Struct {
            name,
            fields,
            packed,
        };
        Self { size, align, form }
    }

    /// Looks through wrappers.
    pub(in crate::signature) fn resolved(&self) -> &Self {
        match self.form {
            Form::Alias(_, inner) => inner.resolved(),
            _ => self,
        }
    }
}

/// The text of a compile error. Constants cannot use `format!`.
struct Message {
    bytes: [u8; 1024],
    len: usize,
}

impl Message {
    const fn new(name: &str) -> Self {
        let (bytes, len) = ([0; 1024], 0);
        Self { bytes, len }.text("`").text(name).text("` ")
    }

    const fn padding(name: &str, bytes: usize, side: &str, field: &Field) -> Self {
        let needs = Self::new(name).text("needs ").number(bytes);
        let place = needs.text(" bytes of padding ").text(side).text(" `");
        let advice = "` to match OpenCL C: add a field there such as `_padding: [u8; ";
        place.text(field.name).text(advice).number(bytes).text("]`")
    }

    const fn byte(mut self, byte: u8) -> Self {
        if self.len < self.bytes.len() {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        self
    }

    const fn text(mut self, text: &str) -> Self {
        let mut rest = text.as_bytes();
        while let [first, others @ ..] = rest {
            (self, rest) = (self.byte(*first), others);
        }
        self
    }

    const fn number(self, number: usize) -> Self {
        let start = if number < 10 {
            self
        } else {
            self.number(number / 10)
        };
        start.byte(b'0' + (number % 10) as u8)
    }

    const fn fail(self) -> ! {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => panic!("{}", text),
            Err(_) => panic!("the struct cannot match one of OpenCL C"),
        }
    }
}
