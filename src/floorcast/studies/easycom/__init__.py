"""EasyCom (Donley et al. 2021) and the arrays that EgoSpeak (Kim et al. 2025) released for it."""
