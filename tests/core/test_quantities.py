import pytest

from foreframe.core.quantities import quantity_of

NAMES = {
    "temperature": "T|T (degC)|T (K)|T2|Tdew (degC)|AirT_Max|t2m|tmax|temp|outdoorTemp|shed [°F]|"
    "Außentemperatur|Température|temperatura_media|probe 3 ℃|Oven Deg C|bearing temperature|TempF|"
    "dew_point|inlet (kelvin)|Lämpötila|supply degF",
    "relative humidity": "RH|rh (%)|RH_1|humidity|relative_humidity_2m (%)|Luftfeuchtigkeit|rF [%]|"
    "Humidité relative|humedad|Umidità|RelHum|%RH|Wilgotność",
    "direction": "wd (deg)|WD|direction|Heading|wind_direction_10m (°)|WindDir|Windrichtung|"
    "Direction du vent|dirección del viento|wave direction [deg]|bearing|wind_deg|solar azimuth °",
    None: "temp_workers|Temp staff|attempts|temps|template|Sales (K)|T-shirts|heating degree days|"
    "HDD (°C)|absolute humidity|humidity (g/m³)|specific_humidity|AH|humidity_raw|HR|humans|"
    "direction 1|Direction North|bearing vibration|wind_dir_std|wind direction (rad)|wind speed|"
    "direct radiation|value|load",
}


@pytest.mark.parametrize("quantity", NAMES)
def test_a_name_or_unit_gives_the_quantity(quantity):
    names = NAMES[quantity].split("|")
    assert {name: quantity_of(name) for name in names} == dict.fromkeys(names, quantity)
