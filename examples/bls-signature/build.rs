fn main() {
    println!("cargo:rerun-if-changed=bls12-381");
    let mut sources: Vec<_> = std::fs::read_dir("bls12-381")
        .expect("generate bls12-381/ first")
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|e| e == "c" || e == "S"))
        .collect();
    sources.sort();
    cc::Build::new().files(sources).compile("bls12_381");
}
