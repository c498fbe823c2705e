import pytest

from gpusos.vectorizers.tokens import tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A well-known snake_case x2, 3.14", "well known snake case x2 14"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("Straße STRASSE", "strasse strasse"),
        ("caf\u00e9 cafe\u0301", "café café"),
        ("ﬁle ＦＩＬＥ", "file file"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("l’été—déjà\u00a0vu é", "été déjà vu"),
        ("東京の天気", "東京 京の の天 天気"),
        ("猫、GPU版 ｶﾞｽ", "猫 gpu 版 ガス"),
        ("ไทย ລາວ ខែ မန", "ไท ทย ລາ າວ ខែ မန"),
        ("𠮷野家", "𠮷野 野家"),
        ("한국어 문서", "한국어 문서"),
        ("?! 🙂", ""),
    ],
)
def test_tokens_of_a_text(text, expected):
    assert tokenize([text])[0].to_pylist() == expected.split()


@pytest.mark.parametrize("window", [1, 2, 5, 100])
def test_tokens_stay_with_their_text(window, monkeypatch):
    monkeypatch.setattr("gpusos.vectorizers.tokens._WINDOW", window)
    tokens, offsets = tokenize(["ab", "", "cd 東", "京。大阪城", "e"])
    assert tokens.to_pylist() == ["ab", "cd", "東", "京", "大阪", "阪城"]
    assert offsets.tolist() == [0, 1, 1, 3, 6, 6]
