"""The kana, each as the body of a regular expression's character class."""

KATAKANA = "ァ-ヺー-ヿㇰ-ㇿｦ-ﾟ゛゜"
KANA = f"ぁ-ゟ{KATAKANA}"
