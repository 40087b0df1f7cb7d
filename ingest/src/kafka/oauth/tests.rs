use super::*;

fn jwt(claims: &str) -> String {
    format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims))
}

#[test]
fn a_token_lasts_as_long_as_it_says_and_is_renewed_half_way() {
    let times =
        |text: &str, lifetime| Token::new(text, lifetime, 10_000).map(|token| (token.renew_ms, token.expires_ms));
    assert_eq!(times(&jwt(r#"{"exp":30.5}"#), Some(1)), Ok((20_250, 30_500)));
    assert_eq!(times("opaque\n", Some(4000)), Ok((12_000, 14_000)));
    assert_eq!(times(&jwt("[]"), None), Ok((310_000, 610_000)));
    assert_eq!(times(&jwt(r#"{"exp":10}"#), None), Err("the token has expired".into()));
    assert!(times("two words", None).is_err() && times("", None).is_err());
}

#[tokio::test]
async fn a_file_is_read_again_and_its_last_token_outlives_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tokens = Tokens::new(OAuth::TokenFile(file.path().into()));
    assert!(tokens.current().await.is_err());
    for (written, wanted) in [("first", "first"), ("second", "second"), ("", "second")] {
        std::fs::write(file.path(), written).unwrap();
        assert_eq!(tokens.current().await.unwrap().value.expose(), wanted);
        tokens.latest.lock().await.as_mut().unwrap().renew_ms = 0;
    }
}
