use bls_signature::DOMAIN;
use std::process::ExitCode;

// Signed by py_ecc, which shares no code with the generated functions.
const KEY: &str =
    "8b271837394d4c52181a81b8b0c9dce2dd6baeb0eb742284c7e8f0af12e934962167f830486578fdf3283fb5b721a539";
const MESSAGE: &str = "hello, pairing";
const SIGNATURE: &str = "9424aefb3f88a0151f2ee36d5e97f87c98d0335c23788f70f1489e0d6826750ce13bc78a17aed3d85e6f608143077e96\
                         06a8db9baf9013f90f7ac0c802506d16c175ba2305e6b5d649576ee7d6612530aa734f085f2fc3425f5035aeec414e29";

fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let digits: Vec<u32> = text.chars().map(|c| c.to_digit(16)).collect::<Option<_>>()?;
    let bytes: Option<Vec<u8>> = digits.chunks(2).map(|pair| Some((16 * pair[0] + pair.get(1)?) as u8)).collect();
    bytes?.try_into().ok()
}

fn report(key: &str, message: &str, signature: &str) -> bool {
    let valid = from_hex(key)
        .zip(from_hex(signature))
        .is_some_and(|(key, signature)| bls_signature::verify(&signature, &key, message.as_bytes(), DOMAIN));
    println!("{message}: {}", if valid { "valid" } else { "refused" });
    valid
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let passed = match arguments.as_slice() {
        [] => report(KEY, MESSAGE, SIGNATURE) && !report(KEY, "another message", SIGNATURE),
        [key, message, signature] => report(key, message, signature),
        _ => {
            eprintln!("usage: bls-signature [KEY_HEX MESSAGE SIGNATURE_HEX]");
            return ExitCode::from(2);
        }
    };
    ExitCode::from(u8::from(!passed))
}
