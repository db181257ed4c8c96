//! Where a managed model's files come from. The hub is a server on the loopback interface.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
};

use super::{remember, small_model, stand_in::StandIn, status, sync};
use crate::support::{Home, Invocation};

const FOLDER: &str = ".cache/stillroom/models/all-MiniLM-L6-v2";

struct Hub {
    url: String,
    /// Each request's file name and first byte.
    requests: Receiver<(String, usize)>,
}

impl Hub {
    /// Serves `files` by name, and hangs up in the middle of its first answer.
    fn flaky(files: Vec<(&'static str, Vec<u8>)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (log, requests) = mpsc::channel();
        thread::spawn(move || {
            for (count, mut stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let name = head[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
                let range = head.iter().find_map(|line| line.strip_prefix("range: bytes="));
                let start = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
                let _ = log.send((name.to_owned(), start));
                let (code, body) = match files.iter().find(|(known, _)| *known == name) {
                    Some((_, bytes)) => (if start > 0 { 206 } else { 200 }, &bytes[start..]),
                    None => (404, &[][..]),
                };
                let length = body.len();
                let _ = write!(stream, "HTTP/1.1 {code} -\r\ncontent-length: {length}\r\n\r\n");
                let _ = stream.write_all(&body[..if count == 0 { length / 2 } else { length }]);
            }
        });
        Self { url, requests }
    }

    fn sync(&self, home: &Home) -> Invocation {
        home.stillroom(&["index", "sync"]).env("HF_ENDPOINT", &self.url)
    }

    fn requests(&self) -> Vec<String> {
        self.requests.try_iter().map(|(name, start)| format!("{name} from {start}")).collect()
    }
}

fn home_with(model: &str) -> Home {
    let home = Home::new();
    home.write_config(&format!("[embedding]\nmodel = '{model}'"));
    home
}

#[test]
fn nothing_is_downloaded_unasked_and_a_file_that_fails_its_checksum_is_not_kept() {
    let (home, hub) =
        (home_with(small_model::NAME), Hub::flaky(vec![("model_quantized.onnx", vec![7; 1000])]));
    home.stillroom(&["daemon", "start"]).env("HF_ENDPOINT", &hub.url).succeeds();
    remember(&home, "Each item has a price.");
    assert!(home.json(&["sync"])["warnings"].to_string().contains("stillroom index sync"));
    assert!(status(&home)["last_error"].as_str().unwrap().contains("stillroom index sync"));
    home.stillroom(&["init", "--yes", "--service=no"]).succeeds();
    let doctor = home.stillroom(&["doctor"]).run();
    assert!(doctor.code == Some(1) && doctor.stdout.contains("`stillroom index sync` to download"));
    assert_eq!(hub.requests(), [""; 0]);

    let init = ["init", "--yes", "--service=no", "--embedding-model", small_model::NAME];
    assert!(home.stillroom(&init).fails().contains("try again"));
    assert!(hub.sync(&home).fails().contains("checksum"));
    assert_eq!(hub.requests(), ["model_quantized.onnx from 0", "model_quantized.onnx from 500"]);
    let left = fs::read_dir(home.join(FOLDER)).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["download.lock"]);

    assert!(Hub::flaky(Vec::new()).sync(&home).fails().contains("404"));
}

#[test]
fn a_download_goes_on_where_it_broke_off_and_mends_a_damaged_file() {
    let Some(source) = small_model::folder() else { return };
    let read = |name| fs::read(source.join(name)).unwrap();
    let hub = Hub::flaky(vec![
        ("model_quantized.onnx", read("model.onnx")),
        ("tokenizer.json", read("tokenizer.json")),
    ]);
    let home = home_with(small_model::NAME);
    remember(&home, "Each item has a price.");
    assert!(hub.sync(&home).fails().contains("Downloading"));
    assert_eq!(hub.sync(&home).json()["sync"]["embedded"], 2);
    assert_eq!(
        hub.requests()[1..],
        ["model_quantized.onnx from 11486185", "tokenizer.json from 0"]
    );

    let mut weights = read("model.onnx");
    weights[10_000_000] ^= 1;
    home.write(format!("{FOLDER}/model.onnx"), weights);
    hub.sync(&home).succeeds();
    assert_eq!(hub.requests(), ["model_quantized.onnx from 0"]);
}

#[test]
fn the_files_in_a_knowbrew_vault_are_used_where_they_are() {
    let name = "qwen3-embedding-0.6b-q8_0";
    let (home, hub) = (home_with(name), Hub::flaky(Vec::new()));
    home.copy_sample("knowbrew-vault", home.vault());
    StandIn::write(&home, home.vault().join(".knowbrew/state/models").join(name), "");
    hub.sync(&home).succeeds();

    assert_eq!((sync(&home)["embedded"].as_u64(), hub.requests().len()), (Some(0), 0));
    let status = status(&home);
    assert_eq!((&status["unembedded"], &status["semantic_enabled"]), (&0.into(), &true.into()));
    assert_eq!(status["coverage"]["documents"]["embedded"], 2);
    assert!(!home.join(".cache").exists());
}
