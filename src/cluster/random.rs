//! Real random values, from the operating system's generator.

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use super::certificates;
use crate::helm::{Alphabet, Certificate, CertificateRequest, Draw, KeyType};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::public_key;
use crate::reconcile::SigningRequest;

/// The cost that Helm gives bcrypt.
const BCRYPT_COST: u32 = 10;

/// Slow work takes turns, and leaves a core to the thread that reconciles.
static SLOW_WORK: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).clamp(1, 4)))
});

/// Letters and digits, each as likely as any other.
pub fn random_text(length: usize) -> Result<String, ApiError> {
    characters(Alphabet::LettersAndDigits, length)
}

pub(super) fn is_slow(draw: &Draw) -> bool {
    matches!(draw, Draw::Bcrypt(_) | Draw::PrivateKey(KeyType::Rsa))
}

pub(super) async fn draw(draw: &Draw) -> Result<Vec<u8>, ApiError> {
    let text = match draw.clone() {
        Draw::Bytes(count) => return bytes(count),
        Draw::Characters(alphabet, count) => characters(alphabet, count)?,
        Draw::Uuid => {
            let hex = data_encoding::HEXLOWER.encode(&bytes(15)?);
            let variant = ['8', '9', 'a', 'b'][below(4)? as usize];
            format!("{}-{}-4{}-{variant}{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..])
        }
        Draw::Below(end) => below(end)?.to_string(),
        Draw::Shuffle(text) => {
            let mut characters = Vec::from_iter(text.chars());
            for last in 1..characters.len() {
                characters.swap(last, below(last as u64 + 1)? as usize);
            }
            String::from_iter(characters)
        }
        Draw::Bcrypt(password) => {
            let hash =
                move || Ok(bcrypt::hash_with_result(password, BCRYPT_COST)?.format_for_version(bcrypt::Version::TwoA));
            on_another_thread(hash).await?
        }
        Draw::PrivateKey(of) if is_slow(draw) => on_another_thread(move || certificates::private_key(of)).await?,
        Draw::PrivateKey(of) => certificates::private_key(of).map_err(malformed)?,
    };
    Ok(text.into_bytes())
}

pub(super) async fn certificate(request: &CertificateRequest) -> Result<Certificate, ApiError> {
    let request = request.clone();
    on_another_thread(move || certificates::for_chart(&request, jiff::Timestamp::now())).await
}

/// This is quick, so a renewal need not wait for anybody's RSA key.
pub(super) fn sign(request: &SigningRequest) -> Result<Certificate, ApiError> {
    certificates::for_bundle(request, jiff::Timestamp::now()).map_err(malformed)
}

/// An RSA key takes up to seconds, for which other resources, the probes and the Lease must not wait.
async fn on_another_thread<T: Send + 'static>(
    work: impl FnOnce() -> public_key::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    let _turn = SLOW_WORK.acquire().await;
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // Unlike the runtime's own threads, this one does not hold up the end of the process.
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok()).map_err(transient)?;
    receiver.await.map_err(transient)?.map_err(malformed)
}

fn malformed(error: impl ToString) -> ApiError {
    ApiError::new(ApiErrorKind::Malformed, error.to_string())
}

fn transient(error: impl ToString) -> ApiError {
    ApiError::new(ApiErrorKind::Transient, error.to_string())
}

fn bytes(count: usize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(transient)?;
    Ok(bytes)
}

fn below(end: u64) -> Result<u64, ApiError> {
    loop {
        let number = getrandom::u64().map_err(transient)?;
        // Beyond the last whole multiple of `end`, the low numbers would come once more than the others.
        if number < u64::MAX - u64::MAX % end {
            return Ok(number % end);
        }
    }
}

fn characters(alphabet: Alphabet, count: usize) -> Result<String, ApiError> {
    let is_wanted = |byte: &u8| match alphabet {
        Alphabet::Letters => byte.is_ascii_alphabetic(),
        Alphabet::Digits => byte.is_ascii_digit(),
        Alphabet::LettersAndDigits => byte.is_ascii_alphanumeric(),
        Alphabet::PrintableAscii => (b' '..=b'~').contains(byte),
    };
    let mut text = String::new();
    while text.len() < count {
        text.extend(bytes(256)?.into_iter().filter(is_wanted).map(char::from).take(count - text.len()));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cluster::runtime::block_on;

    fn text(of: &Draw) -> String {
        String::from_utf8(block_on(draw(of)).unwrap()).unwrap()
    }

    #[test]
    fn each_draw_has_its_form_and_differs_from_the_last() {
        for (of, form) in [
            (Draw::Characters(Alphabet::Letters, 30), "[a-zA-Z]{30}"),
            (Draw::Characters(Alphabet::Digits, 30), "[0-9]{30}"),
            (Draw::Characters(Alphabet::PrintableAscii, 300), "[ -~]{300}"),
            (Draw::Uuid, "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
            (Draw::Shuffle("abcdefghijklmnopqrsé".into()), "[a-sé]{20}"),
            (Draw::Bcrypt(b"secret".to_vec()), r"\$2a\$10\$.{53}"),
        ] {
            let first = text(&of);
            assert!(regex::Regex::new(&format!("^{form}$")).unwrap().is_match(&first), "{of:?} gave {first}");
            assert_ne!(first, text(&of));
        }
        assert!(bcrypt::verify("secret", &text(&Draw::Bcrypt(b"secret".to_vec()))).unwrap());
        assert_eq!(BTreeSet::from_iter((0..200).map(|_| below(3).unwrap())), [0, 1, 2].into());
    }
}
