fn main() -> Result<(), p255::Error> {
    assert!(p255::selftest(), "the self-test failed");
    // An element is little-endian words, below p.
    let mut products = [[0; 4]];
    p255::fp_mul_array(&mut products, &[[6, 0, 0, 0]], &[[7, 0, 0, 0]])?;
    println!("6 * 7 = {}", products[0][0]);
    Ok(())
}
