//! Frames pass through three threads over bounded channels, and the last is slow. The fix moves work to the other two.

#[macro_use]
mod corpus;

use std::sync::mpsc::sync_channel;

#[inline(never)]
fn decode_frame(ms: f64) {
    compute!(ms);
}

#[inline(never)]
fn scale_frame(ms: f64) {
    compute!(ms);
}

#[inline(never)]
fn encode_frame(ms: f64) {
    compute!(ms);
}

fn main() {
    corpus::timed(|fixed| {
        let [decoding, scaling, encoding] = if fixed { [4.0; 3] } else { [2.0, 2.0, 8.0] };
        let ((to_scaler, decoded), (to_encoder, scaled)) = (sync_channel(2), sync_channel(2));
        std::thread::scope(|scope| {
            corpus::spawn(scope, "decoder", move || {
                for frame in 0..60 {
                    decode_frame(decoding);
                    to_scaler.send(frame).unwrap();
                }
            });
            corpus::spawn(scope, "scaler", move || {
                for frame in decoded {
                    scale_frame(scaling);
                    to_encoder.send(frame).unwrap();
                }
            });
            corpus::spawn(scope, "encoder", move || scaled.iter().for_each(|_| encode_frame(encoding)));
        });
    });
}
