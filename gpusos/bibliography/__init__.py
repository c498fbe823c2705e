"""What bibliographic records allow beyond their words: finding duplicates, and comparing by citations."""
