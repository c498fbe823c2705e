"""The same jobs done with other libraries, as a skilled user would write them. Nothing here calls gpusos."""
