"""From text files to batches of token ids. In reading order:

text, sgml                    bytes to lines
formats                       one file of pairs: tables/, json_lines, parquet, xml_files, test_sets
columns, direction            which text is the source, by headings and by identification
corpus, corpora, folders      splits, and what --data names: also multi30k, wmt14, phrasebook/
tokenizer, subwords           text to ids and back; subword dropout
prepare, cleaning, store      a whole corpus as ids on disk; inspection gives the warnings
sentences, batches            ids to batches
"""
