//! Finds the log lines of the sample with regular expressions, turns them into JSON and back, and compresses that.

use std::collections::BTreeMap;
use std::error::Error;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use regex::bytes::Regex;
use serde_json::{Value, json};

const REQUEST: &str = r#"(?m-u)^(\d+) (\d+(?:\.\d+){3}) "GET /(\w+)/(\w+)" (\d{3})$"#;
const PHRASES: [&str; 3] =
    [r"(?-u)\b[A-Z][a-z]+(?: [a-z]+){3,6}\.", r"(?i-u)\b(?:the|tea|ant|ion|she)\w*", r"(?-u)[aeiou]{3}\w*[st]\b"];
const ROUND_TRIPS: usize = 4;

fn requests(sample: &[u8]) -> Result<Value, Box<dyn Error>> {
    let mut requests = Vec::new();
    for found in Regex::new(REQUEST)?.captures_iter(sample) {
        let [time, client, folder, file, status] = found.extract().1.map(String::from_utf8_lossy);
        let (seconds, status) = (time.parse::<f64>()? / 7.0, status.parse::<u16>()?);
        requests.push(json!({ "seconds": seconds, "client": client, "path": [folder, file], "status": status }));
    }
    Ok(requests.into())
}

fn main() -> Result<(), Box<dyn Error>> {
    let sample = std::fs::read(std::env::args().nth(1).ok_or("give the sample's path")?)?;
    for pattern in PHRASES {
        println!("{} matches", Regex::new(pattern)?.find_iter(&sample).count());
    }
    let (mut document, mut text) = (requests(&sample)?, Vec::new());
    for round in 0..ROUND_TRIPS {
        text = if round % 2 == 0 { serde_json::to_vec_pretty(&document)? } else { serde_json::to_vec(&document)? };
        document = serde_json::from_slice(&text)?;
    }
    let mut by_client = BTreeMap::<&str, u32>::new();
    for request in document.as_array().into_iter().flatten() {
        *by_client.entry(request["client"].as_str().unwrap_or_default()).or_default() += 1;
    }
    println!("{} bytes of JSON, {} clients", text.len(), by_client.len());
    for (level, data) in [(1, &sample), (6, &sample), (9, &text)] {
        let packed = compress_to_vec_zlib(data, level);
        assert!(decompress_to_vec_zlib(&packed).is_ok_and(|unpacked| unpacked == *data));
        println!("level {level}: {} bytes", packed.len());
    }
    Ok(())
}
