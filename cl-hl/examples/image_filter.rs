//! Blurs a PNG on the best device: `image_filter INPUT.png OUTPUT.png`.
//!
//! With no arguments it makes PNGs of several kinds, blurs them, and checks them against the host.

use std::{
    array, env,
    error::Error,
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf},
    process::ExitCode,
};

use cl_hl::{
    AddressingMode, Context, Device, FilterMode, Image, Kernel, Program, Queue, Sampler,
    pixel::Unorm,
};
use png::{BitDepth, ColorType, Transformations};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Rgba16 = Unorm<[u16; 4]>;

// Colours count by their alpha, so that invisible pixels do not bleed into visible ones.
const SOURCE: &str =
    "kernel void blur(write_only image2d_t out, read_only image2d_t in, sampler_t edge) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            float4 pixel = read_imagef(in, edge, at + (int2)(x, y));
            sum += (float4)(pixel.xyz, 1.0f) * pixel.w * (float)((2 - abs(x)) * (2 - abs(y)));
        }
    write_imagef(out, at, sum.w > 0.0f ? (float4)(sum.xyz / sum.w, sum.w / 16.0f) : sum);
}";

struct Picture {
    size: [usize; 2],
    pixels: Vec<Rgba16>,
    /// The depth of the file that it came from, and is saved with: 8 or 16 bits.
    depth: BitDepth,
}

struct Blur {
    queue: Queue,
    kernel: Kernel,
    edge: Sampler,
}

impl Blur {
    fn new() -> Result<Self> {
        let context = Context::new(&Device::best()?)?;
        Ok(Self {
            queue: Queue::new(&context)?,
            kernel: Program::build(&context, SOURCE)?.kernel("blur")?,
            edge: Sampler::new(&context, AddressingMode::ClampToEdge, FilterMode::Nearest)?,
        })
    }

    fn apply(&mut self, from: &Path, to: &Path) -> Result<()> {
        let mut picture = load(from).map_err(|error| format!("{}: {error}", from.display()))?;
        let (queue, size) = (&self.queue, picture.size);
        let input = Image::from_slice(queue, size, &picture.pixels)?;
        let mut output = Image::<Rgba16>::zeroed(queue, size)?;
        // SAFETY: each work-item writes its own pixel, and the sampler keeps reads inside.
        unsafe {
            self.kernel
                .launch(queue, size, (&mut output, &input, &self.edge))?
        };
        queue.read_image(&output, &mut picture.pixels)?;
        Ok(save(to, &picture).map_err(|error| format!("{}: {error}", to.display()))?)
    }
}

/// Reads a PNG of any colour type and depth.
fn load(path: &Path) -> Result<Picture> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    // This leaves grey or colour, with alpha, in 8 or 16 bits.
    decoder.set_transformations(Transformations::EXPAND | Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![
        0;
        reader
            .output_buffer_size()
            .ok_or("the picture is too large")?
    ];
    let frame = reader.next_frame(&mut bytes)?;
    let (channels, width) = (frame.color_type.samples(), frame.bit_depth as usize / 8);
    let pixels = bytes[..frame.buffer_size()]
        .chunks(channels * width)
        .map(|pixel| {
            // Repeating the one byte of an 8-bit sample scales it to 16 bits.
            let sample = |index: usize| {
                u16::from_be_bytes([pixel[index * width], pixel[(index + 1) * width - 1]])
            };
            Unorm(
                if channels == 2 {
                    [0, 0, 0, 1]
                } else {
                    [0, 1, 2, 3]
                }
                .map(sample),
            )
        });
    Ok(Picture {
        size: [frame.width as usize, frame.height as usize],
        pixels: pixels.collect(),
        depth: frame.bit_depth,
    })
}

fn save(path: &Path, picture: &Picture) -> Result<()> {
    let samples = picture.pixels.iter().flat_map(|pixel| pixel.0);
    let bytes: Vec<u8> = match picture.depth {
        BitDepth::Sixteen => samples.flat_map(u16::to_be_bytes).collect(),
        _ => samples
            .map(|sample| (f32::from(sample) / 257.0).round() as u8)
            .collect(),
    };
    encode(
        path,
        picture.size,
        (ColorType::Rgba, picture.depth),
        &[],
        &bytes,
    )
}

fn encode(
    path: &Path,
    [width, height]: [usize; 2],
    (colour, depth): (ColorType, BitDepth),
    palette: &[u8],
    bytes: &[u8],
) -> Result<()> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == ColorType::Indexed {
        encoder.set_palette(palette);
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytes)?;
    writer.finish()?;
    Ok(fs::write(path, file)?)
}

/// What the kernel computes for the pixel at `index`, from 0 to 65535.
fn blur_on_host(picture: &Picture, index: usize) -> [f64; 4] {
    let [width, height] = picture.size;
    let near = |at: usize, len: usize| [at.saturating_sub(1), at, at, (at + 1).min(len - 1)];
    let mut sum = [0.0; 4];
    for y in near(index / width, height) {
        for x in near(index % width, width) {
            let [r, g, b, alpha] = picture.pixels[y * width + x].0.map(f64::from);
            sum = array::from_fn(|channel| sum[channel] + [r, g, b, 1.0][channel] * alpha);
        }
    }
    array::from_fn(|channel| sum[channel] / if channel == 3 { 16.0 } else { sum[3].max(1.0) })
}

fn check_own_pictures(blur: &mut Blur) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in.png"), folder.path().join("out.png"));
    let noise = |len: usize| {
        (0..len)
            .map(|i| (i * i / 7 + i * 89) as u8)
            .collect::<Vec<_>>()
    };
    // Each kind, with the colour of its second pixel, whose bytes are known.
    let kinds = [
        (
            ColorType::Rgba,
            BitDepth::Eight,
            [0x6666, 0xc0c0, 0x1b1b, 0x7676],
        ),
        (
            ColorType::Rgb,
            BitDepth::Sixteen,
            [0x1b76, 0xd12c, 0x88e4, 0xffff],
        ),
        (ColorType::Grayscale, BitDepth::Four, [0, 0, 0, 0xffff]),
        (
            ColorType::GrayscaleAlpha,
            BitDepth::Sixteen,
            [0x66c0, 0x66c0, 0x66c0, 0x1b76],
        ),
        (
            ColorType::Indexed,
            BitDepth::Eight,
            [0x9b9b, 0x4040, 0xe6e6, 0xffff],
        ),
    ];
    for (colour, depth, second) in kinds {
        let size = [24, 13];
        let bytes = noise(size[0] * size[1] * colour.samples() * depth as usize / 8);
        encode(&input, size, (colour, depth), &noise(768), &bytes)?;
        blur.apply(&input, &output)?;
        let (before, after) = (load(&input)?, load(&output)?);
        assert_eq!((before.pixels[1].0, after.size), (second, size));
        // One step of the file's depth.
        let step = if depth == BitDepth::Sixteen {
            1.0
        } else {
            257.0
        };
        for (index, pixel) in after.pixels.iter().enumerate() {
            let expected = blur_on_host(&before, index);
            let is_close =
                |channel: usize| (f64::from(pixel.0[channel]) - expected[channel]).abs() <= step;
            assert!(
                (0..4).all(is_close),
                "pixel {index} is {pixel:?}, not {expected:?}"
            );
        }
        println!("{colour:?}, {} bits: as on the host", depth as u8);
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match &env::args_os()
        .skip(1)
        .map(PathBuf::from)
        .collect::<Vec<_>>()[..]
    {
        [] => Blur::new().and_then(|mut blur| check_own_pictures(&mut blur)),
        [from, to] => Blur::new().and_then(|mut blur| blur.apply(from, to)),
        _ => Err("usage: image_filter [INPUT.png OUTPUT.png]".into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
