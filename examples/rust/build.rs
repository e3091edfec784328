fn main() {
    println!("cargo:rerun-if-changed=p255");
    let mut sources: Vec<_> = std::fs::read_dir("p255")
        .expect("generate p255/ first")
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|e| e == "c" || e == "S"))
        .collect();
    sources.sort();
    cc::Build::new().files(sources).compile("p255");
}
