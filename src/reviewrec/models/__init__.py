"""This package holds the predictors. Each is imported only when asked for, as some of them need torch."""

PREDICTORS = {
    "blend": "blend.predictor.BlendPredictor",
    "mahr": "mahr.predictor.MAHRPredictor",
    "drr-bow": "drr.bow.DRRBoWPredictor",
    "drr-lm-c": "drr.lm.DRRLMCPredictor",
    "drr-lm-nc": "drr.lm.DRRLMNCPredictor",
    "rrn": "baselines.rrn.RRNPredictor",
    "mean": "baselines.mean.MeanPredictor",
    "bias": "baselines.bias.BiasPredictor",
    "pmf": "baselines.pmf.PMFPredictor",
    "mf": "baselines.mf.MFPredictor",
    "nmf": "baselines.nmf.NMFPredictor",
    "lda": "baselines.lda.LDAPredictor",
    "ctr": "baselines.ctr.CTRPredictor",
    "deepconn": "baselines.deepconn.DeepCoNNPredictor",
    "narre": "baselines.narre.NARREPredictor",
    "dattn": "baselines.dattn.DAttnPredictor",
    "ahn": "baselines.ahn.AHNPredictor",
    "timesvdpp": "baselines.timesvdpp.TimeSVDppPredictor",
    "ridge": "baselines.ridge.RidgePredictor",
}
"""Each model's name, and the module and the class of its predictor."""

DEFAULT_MODEL = "blend"
