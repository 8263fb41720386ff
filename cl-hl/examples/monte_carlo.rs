//! Prices a European call by simulation, in one pass that stores no path.

use cl_hl::{
    Context, Device, Queue,
    algorithms::{mean_and_variance, random},
};

const PATHS: usize = 1 << 22;
/// What the formula of Black and Scholes gives for the terms below.
const EXACT: f32 = 8.0214;

fn main() -> cl_hl::Result<()> {
    let queue = Queue::new(&Context::new(&Device::best()?)?)?;
    let (spot, strike, rate, volatility, years) = (100.0, 105.0, 0.05f32, 0.2, 1.0f32);

    let drift = (rate - volatility * volatility / 2.0) * years;
    let z = random::normal::<f32>(2024, PATHS);
    let at_expiry = (z * (volatility * years.sqrt()) + drift).exp() * spot;
    let payoff = (at_expiry - strike).max(0.0) * (-rate * years).exp();
    let (price, variance) = mean_and_variance(&queue, payoff)?.expect("there are paths");

    let error = (variance / PATHS as f32).sqrt();
    assert!(error < 0.01 && (price - EXACT).abs() < 4.0 * error);
    println!("{price:.4} ± {error:.4} from {PATHS} paths; the formula gives {EXACT}");
    Ok(())
}
