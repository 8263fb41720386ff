use cl_hl::{Result, Stream};

fn keep(stream: &mut Stream<'_>, input: &[u8], output: &mut [u8]) -> Result<()> {
    let mut kept = Vec::new();
    stream.run(input, output, |chunk| {
        kept.push(chunk.output); //~ E0521
        Ok(())
    })
}

fn main() {}
