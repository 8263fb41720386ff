use cl_hl::{Buffer, Queue, Result, scope};

fn freed(queue: &Queue, buffer: &Buffer<u8>) -> Result<()> {
    scope(|scope| {
        let mut local = [0; 4];
        scope.read(queue, buffer, &mut local) //~ E0597
    })
}

fn changed(queue: &Queue, buffer: &mut Buffer<u8>, data: &mut [u8]) -> Result<()> {
    scope(|scope| {
        scope.write(queue, buffer, data)?;
        data[0] = 1; //~ E0506
        Ok(())
    })
}

fn read_early(queue: &Queue, buffer: &Buffer<u8>, out: &mut [u8]) -> Result<u8> {
    scope(|scope| {
        scope.read(queue, buffer, out)?;
        Ok(out[0]) //~ E0503
    })
}

fn escaped() {
    let _ = scope(|scope| Ok(scope)); //~ lifetime
}

fn main() {}
