"""Read and write media, RTTM, CTM and tables."""
