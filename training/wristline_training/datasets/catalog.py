"""The data sets that can be imported: where their files lie, whose they are and on what terms."""

from dataclasses import dataclass

CC_BY = "CC BY 4.0"
QUOTED = "as other projects quote the official page"


@dataclass(frozen=True, slots=True)
class DataSet:
    """Its reader is the module of this package that has its name."""

    name: str
    pattern: str
    """Matches the end of a file's path. The group `subject` says whose file it is."""
    example: str
    credit: str
    home: str
    licence: str = "unconfirmed"
    licence_evidence: str = "the authors state none"

    @property
    def open_licence(self) -> bool:
        """Whether a model trained on it may be passed on, with credit."""
        return self.licence == CC_BY


DATA_SETS = {
    data_set.name: data_set
    for data_set in (
        DataSet(
            "dsads",
            r"a(?P<activity>0[1-9]|1\d)/(?P<subject>p\d)/s(?P<segment>\d\d)\.txt",
            "a01/p1/s01.txt",
            "Altun, Barshan and Tunçel, Comparative study on classifying human activities with miniature "
            "inertial and magnetic sensors, Pattern Recognition 43(10), 2010",
            "https://doi.org/10.24432/C5C59F",
            CC_BY,
            QUOTED,
        ),
        DataSet(
            "wisdm2019",
            r"watch/accel/data_(?P<subject>\d+)_accel_watch\.txt",
            "watch/accel/data_1600_accel_watch.txt",
            "Weiss, WISDM Smartphone and Smartwatch Activity and Biometrics Dataset, 2019",
            "https://doi.org/10.24432/C5HK59",
            CC_BY,
            QUOTED,
        ),
        DataSet(
            "uji_sp_sw",
            r"(?P<subject>s\d+)_(?P<trial>\d+)_sw\.csv",
            "s01_01_sw.csv",
            "Matey-Sanz, Casteleyn and Granell, Dataset of inertial measurements of smartphones and "
            "smartwatches for human activity recognition, Data in Brief, 109809, 2023",
            "https://doi.org/10.5281/zenodo.8398688",
            CC_BY,
            "stated by the authors",
        ),
        DataSet(
            "selfback",
            r"wrist50/(?P<activity>\w+)/(?P<subject>\d+)\.csv",
            "wrist50/jogging/026.csv",
            "Sani, Wiratunga, Massie and Cooper, kNN Sampling for Personalised Human Activity Recognition, "
            "ICCBR 2017",
            "https://doi.org/10.24432/C5SK65",
            CC_BY,
            QUOTED,
        ),
        DataSet(
            "fallalld",
            r"(?P<subject>S\d+)_D2_A(?P<activity>\d{3})_T\d+_A\.dat",
            "S01_D2_A020_T01_A.dat",
            "Saleh, Abbas and Le Bouquin Jeannès, FallAllD, IEEE Sensors Journal, "
            "doi:10.1109/JSEN.2020.3018335",
            "https://doi.org/10.21227/bnya-mn34",
            CC_BY,
            QUOTED,
        ),
        DataSet(
            "umafall",
            r"UMAFall_Subject_(?P<subject>\d+)_ADL_(?P<activity>[A-Za-z_]+)_\d+_[\d_-]+\.csv",
            "UMAFall_Subject_01_ADL_Walking_1_2017-04-14_23-25-21.csv",
            "Casilari, Santoyo-Ramón and Cano-García, UMAFall: A Multisensor Dataset for the Research on "
            "Automatic Fall Detection, Procedia Computer Science 110, 2017",
            "https://doi.org/10.6084/m9.figshare.4214283",
            licence_evidence="other projects report both CC BY 4.0 and CC BY-NC 4.0",
        ),
        DataSet(
            "weda_fall",
            r"50Hz/D(?P<activity>0[1-9]|1[01])/(?P<subject>U\d+)_R\d+_accel\.csv",
            "50Hz/D01/U01_R01_accel.csv",
            "João Marques, WEDA-FALL: Wrist Elderly Daily Activity and Fall Dataset",
            "https://github.com/joaojtmarques/WEDA-FALL",
        ),
        DataSet(
            "hifd",
            r"subject_(?P<subject>\d+)/non-fall/(?P<activity>\w+)\.mat",
            "subject_01/non-fall/walk.mat",
            "Nho et al., Cluster-Analysis-Based User-Adaptive Fall Detection Using Fusion of Heart Rate "
            "Sensor and Accelerometer in a Wearable Device, IEEE Access, 2020",
            "https://github.com/nhoyh/HR_IMU_falldetection_dataset",
        ),
        DataSet(
            "hhar_still",
            r"Phoneon(?P<side>\w+)/(?P<subject>(?:gear|lg|lgwatch)_\d+)/[^/.][^/]*\.csv",
            "Phoneonback/gear_1/Samsung-Galaxy-Gear.csv",
            "Stisen et al., Smart Devices are Different, SenSys 2015",
            "https://archive.ics.uci.edu/dataset/344",
            licence_evidence="the official page was not checked",
        ),
        DataSet(
            "bangle_steps",
            r"(?P<subject>(?P<activity>walk|driving|desk)(?:_[a-z]+)?)_(?P<steps>\d+)_steps\.csv",
            "walk_a_100_steps.csv",
            "Logs that Bangle.js owners gave to the watch's maker",
            "https://github.com/gfwilliams/step-count",
        ),
        DataSet(
            "hmp",
            # Lower case only, which leaves out the `*_MODEL` folders: they repeat files of the others.
            r"(?P<activity>[A-Z][a-z_]+)/Accelerometer-[\d-]+-\w+-(?P<subject>[fm]\d+)\.txt",
            "Walk/Accelerometer-2011-03-24-09-51-07-walk-f1.txt",
            "Bruno, Mastrogiovanni, Sgorbissa, Vernazza and Zaccaria, Public Dataset of Accelerometer Data "
            "for Human Motion Primitives Detection, ICRA 2013",
            "https://github.com/wchill/HMP_Dataset",
            "own research only",
            "stated by the authors",
        ),
    )
}
