import pytest

from riskcore.errors import SpecError
from riskcore.ui.kit.text import items


@pytest.mark.parametrize("line", ["1, 2, 7.5", "1,2,7.5", "1; 2; 7,5", " 1 ,2, 7.5,"])
def test_a_list_reads_the_same_however_it_is_typed(line):
    assert items(line) == ["1", "2", "7.5"]


@pytest.mark.parametrize("line", ["7,5", "2, 7,5"])
def test_a_comma_that_could_be_a_decimal_mark_is_refused(line):
    with pytest.raises(SpecError, match="decimal mark"):
        items(line)
